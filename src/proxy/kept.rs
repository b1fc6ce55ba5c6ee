//! A response's body as it arrives. Pages fetch the same large files again and again, and those are held once.

use bytes::Bytes;

use crate::value::content::LARGEST_BODY;

pub enum Kept {
    /// So far, this much of an earlier body.
    Again(Bytes, usize),
    New(Vec<u8>),
}

impl Kept {
    pub fn new(earlier: Option<Bytes>, length: Option<usize>) -> Self {
        let room = || Vec::with_capacity(length.filter(|length| *length <= LARGEST_BODY).unwrap_or(0));
        earlier.map_or_else(|| Self::New(room()), |earlier| Self::Again(earlier, 0))
    }

    /// `None` past the size limit.
    pub fn with(self, data: &[u8]) -> Option<Self> {
        let mut body = match self {
            Self::Again(earlier, at) if earlier[at..].starts_with(data) => {
                return Some(Self::Again(earlier, at + data.len()));
            }
            Self::Again(earlier, at) => earlier[..at].to_vec(),
            Self::New(body) => body,
        };
        (body.len() + data.len() <= LARGEST_BODY).then(|| {
            body.extend_from_slice(data);
            Self::New(body)
        })
    }

    pub fn into_bytes(self) -> Bytes {
        match self {
            Self::Again(earlier, at) => earlier.slice(..at),
            Self::New(body) => body.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_what_arrived_whatever_came_earlier() {
        for earlier in ["", "ab", "abcd", "abXd", "abcdef"] {
            let kept =
                [b"ab", b"cd"].iter().try_fold(Kept::new(Some(earlier.into()), None), |kept, data| kept.with(*data));
            assert_eq!(kept.unwrap().into_bytes(), "abcd");
        }
    }
}
