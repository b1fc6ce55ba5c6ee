//! Applies the tester's decisions to a session.
