//! Holds each of many recurring texts once.

use std::{collections::HashSet, sync::Arc};

#[derive(Default)]
pub struct Interner(HashSet<Arc<str>>);

impl Interner {
    pub fn get(&mut self, text: &str) -> Arc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            self.0.insert(Arc::clone(&text));
            text
        })
    }
}
