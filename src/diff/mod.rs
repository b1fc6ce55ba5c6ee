//! What changed between two sessions, in the tester's terms.
