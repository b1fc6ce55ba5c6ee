//! Converting again after the app has changed.
