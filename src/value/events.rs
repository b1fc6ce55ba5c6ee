//! The events of a `text/event-stream`, as its bytes arrive.

use super::content::LARGEST_BODY;

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Option<Vec<u8>>,
}

impl Events {
    /// The data of each event that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece.iter().take(LARGEST_BODY - self.line.len()));
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let line = line.strip_suffix(b"\n").unwrap_or(&line);
                events.extend(self.read(line.strip_suffix(b"\r").unwrap_or(line)));
            }
        }
        events
    }

    fn read(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        if let Some(value) = line.strip_prefix(b"data:") {
            let value = value.strip_prefix(b" ").unwrap_or(value);
            match &mut self.data {
                None => self.data = Some(value.to_vec()),
                Some(data) if data.len() < LARGEST_BODY => data.extend([b"\n", value].concat()),
                Some(_) => {}
            }
        }
        self.data.take_if(|_| line.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_do_not_depend_on_how_the_bytes_are_cut() {
        let stream = b": comment\n\nevent: a\r\ndata: one\r\ndata:two\r\n\r\nid: 4\ndata:  3\n\ndata: unfinished\n";
        for size in 1..stream.len() {
            let mut events = Events::default();
            let read: Vec<_> = stream.chunks(size).flat_map(|chunk| events.feed(chunk)).collect();
            assert_eq!(read, [&b"one\ntwo"[..], b" 3"]);
        }
    }
}
