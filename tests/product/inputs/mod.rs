//! Every kind of input: scripts, programs and HAR files.
