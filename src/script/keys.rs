//! Key names, and the code points that WebDriver gives them.

/// In the order of their code points, from U+E000. Other spellings follow a `|`.
const KEYS: &str = "NULL CANCEL HELP BACK_SPACE|BACKSPACE|BKSP TAB CLEAR RETURN ENTER SHIFT CONTROL|CTRL \
    ALT PAUSE ESCAPE|ESC SPACE PAGE_UP|PGUP PAGE_DOWN|PGDN END HOME LEFT|ARROW_LEFT UP|ARROW_UP \
    RIGHT|ARROW_RIGHT DOWN|ARROW_DOWN INSERT|INS DELETE|DEL SEMICOLON EQUALS NUMPAD0|N0 NUMPAD1|N1 \
    NUMPAD2|N2 NUMPAD3|N3 NUMPAD4|N4 NUMPAD5|N5 NUMPAD6|N6 NUMPAD7|N7 NUMPAD8|N8 NUMPAD9|N9 \
    MULTIPLY|MUL ADD|PLUS SEPARATOR|SEP SUBTRACT|MINUS DECIMAL|PERIOD DIVIDE|DIV";

/// The same, from U+E031.
const FUNCTION_KEYS: &str = "F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 META|COMMAND";

pub fn code(name: &str) -> Option<char> {
    let numbered = |keys: &'static str, first: u32| keys.split_whitespace().zip(first..);
    numbered(KEYS, 0xE000)
        .chain(numbered(FUNCTION_KEYS, 0xE031))
        .find(|(spellings, _)| spellings.split('|').any(|spelling| spelling == name))
        .and_then(|(_, code)| char::from_u32(code))
}

#[cfg(test)]
mod tests {
    use fantoccini::key::Key;

    #[test]
    fn codes_agree_with_webdriver() {
        let keys = [
            ("ENTER", Key::Enter),
            ("BKSP", Key::Backspace),
            ("DEL", Key::Delete),
            ("DIVIDE", Key::Divide),
            ("F12", Key::F12),
            ("META", Key::Meta),
        ];
        for (name, key) in keys {
            assert_eq!(super::code(name), Some(char::from(key)), "{name}");
        }
    }
}
