//! The conversions behind CONVERT and BUILD AUTHENTICATION BLOB.

use crate::program::Value;

/// Turns an integer into text, or text into an integer.
pub fn convert(value: &Value, radix: u32) -> Result<Value, String> {
    match value {
        Value::Integer(integer) if radix == 16 => Ok(Value::text(format!("{integer:X}"))),
        Value::Integer(integer) => Ok(Value::text(integer.to_string())),
        Value::Text(text) => {
            let text = String::from_utf8_lossy(text);
            let integer = i32::from_str_radix(&text, radix);
            integer.map(Value::Integer).map_err(|_| format!("cannot convert {text:?} to an integer"))
        }
    }
}

pub fn basic_authorization(user: &[u8], password: &[u8]) -> Value {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut value = b"Basic ".to_vec();
    for group in [user, b":", password].concat().chunks(3) {
        let mut padded = [0; 4];
        padded[1..=group.len()].copy_from_slice(group);
        let bits = u32::from_be_bytes(padded) as usize;
        value.extend((0..4).map(
            |digit| {
                if digit <= group.len() { ALPHABET[(bits >> (18 - 6 * digit)) & 63] } else { b'=' }
            },
        ));
    }
    Value::text(value)
}
