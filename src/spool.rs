//! Keeps the bodies of a large recording in a temporary file that has no name.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;

use crate::recording::{Bodies, Shelf};

pub fn bodies() -> Bodies {
    Bodies::with_shelf(Spool::default())
}

/// The file is made on first use.
#[derive(Debug, Default)]
struct Spool(Mutex<Option<File>>);

impl Spool {
    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => work(file),
            none => work(none.insert(tempfile::tempfile()?)),
        }
    }
}

impl Shelf for Spool {
    fn put(&self, content: &[u8]) -> io::Result<u64> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(content).map(|()| start)
        })
    }

    fn read(&self, start: u64, length: usize) -> io::Result<Bytes> {
        let mut content = vec![0; length];
        self.with_file(|file| file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut content)))?;
        Ok(content.into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bodies_come_back_whole_from_memory_and_from_the_file() {
        let mut bodies = super::bodies();
        let contents: Vec<_> = (0..24).map(|byte| vec![byte; (1 << 20) + usize::from(byte)]).collect();
        let ids: Vec<_> = contents.iter().map(|content| bodies.add(content.clone().into())).collect();
        assert!(ids.iter().zip(&contents).all(|(id, content)| bodies.get(Some(id)) == *content));
    }
}
