! Encoders and decoders of g_text, which holds UTF-8.

SUBROUTINE S_PUT_BYTE [p_count]
  SET g_out = g_out + ~EXTRACT(p_count, 1, C_BYTES)
END SUBROUTINE

! Adds the character g_number to g_out.
SUBROUTINE S_PUT_UTF8
  IF (g_number < 128) THEN
    CALL S_PUT_BYTE [g_number]
    RETURN
  ELSEIF (g_number < 2048) THEN
    SET g_next = 64
    SET g_code = g_number / 64 + 192
  ELSEIF (g_number < 65536) THEN
    SET g_next = 4096
    SET g_code = g_number / 4096 + 224
  ELSE
    SET g_next = 262144
    SET g_code = g_number / 262144 % 8 + 240
  ENDIF
L_NEXT:
  CALL S_PUT_BYTE [g_code]
  IF (g_next > 1) THEN
    SET g_next = g_next / 64
    SET g_code = g_number / g_next % 64 + 128
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

SUBROUTINE S_PUT_HEX
  SET g_code = ~LOCATE(g_char, C_BYTES)
  SET g_next = g_code / 16
  SET g_code = g_code % 16
  SET g_out = g_out + ~EXTRACT(g_next, 1, C_DIGITS) + ~EXTRACT(g_code, 1, C_DIGITS)
END SUBROUTINE

! Escapes all but letters, digits and these characters.
SUBROUTINE S_PERCENT [p_kind]
  SET g_out = ""
  SET g_last = ~LENGTH(g_text) - 1
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    IF ((C_LETTERS CONTAINS g_char) OR (p_kind CONTAINS g_char)) THEN
      SET g_out = g_out + g_char
    ELSE
      SET g_out = g_out + "%"
      CALL S_PUT_HEX
    ENDIF
  ENDDO
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_URL_ENCODE
  CALL S_PERCENT ["*-._"]
END SUBROUTINE

SUBROUTINE S_FORM_ENCODE
  CALL S_PERCENT ["*-._ "]
  SET g_word = "+"
  CALL S_REPLACE [" "]
END SUBROUTINE

! g_number becomes the value of the next p_count hex digits, which are dropped, or -1.
SUBROUTINE S_TAKE_HEX [p_count]
  SET g_number = -1
  SET g_size = ~LENGTH(g_rest)
  IF (g_size >= p_count) THEN
    SET g_digits = ~LEFTSTR(p_count, g_rest)
    CALL S_NUMBER [16]
  ENDIF
  IF (g_number >= 0) THEN
    CALL S_DROP [p_count]
  ENDIF
END SUBROUTINE

SUBROUTINE S_URL_DECODE
  SET g_rest = g_text
  SET g_out = ""
L_NEXT:
  CALL S_SPLIT ["%"]
  SET g_out = g_out + g_left
  IF (g_at >= 0) THEN
    CALL S_TAKE_HEX [2]
    IF (g_number < 0) THEN
      SET g_number = 37
    ENDIF
    CALL S_PUT_BYTE [g_number]
    GOTO L_NEXT
  ENDIF
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_FORM_DECODE
  SET g_word = " "
  CALL S_REPLACE ["+"]
  CALL S_URL_DECODE
END SUBROUTINE

SUBROUTINE S_XML_ENCODE
  SET g_word = "&amp;"
  CALL S_REPLACE ["&"]
  SET g_word = "&lt;"
  CALL S_REPLACE ["<"]
  SET g_word = "&gt;"
  CALL S_REPLACE [">"]
  SET g_word = "&quot;"
  CALL S_REPLACE ['"']
  SET g_word = "&#39;"
  CALL S_REPLACE ["'"]
END SUBROUTINE

! g_number becomes the character of the entity that g_rest starts with, which is dropped, or -1.
SUBROUTINE S_TAKE_ENTITY
  SET g_number = -1
  SET g_at = ~LOCATE(";", g_rest)
  IF ((g_at < 2) OR (g_at > 32)) THEN
    RETURN
  ENDIF
  SET g_word = ~LEFTSTR(g_at, g_rest)
  SET g_other = ~LEFTSTR(2, g_word)
  SET g_char = ~LEFTSTR(1, g_word)
  IF (g_other = "#x", CASE_BLIND) THEN
    SET g_size = g_at - 2
    SET g_digits = ~RIGHTSTR(g_size, g_word)
    CALL S_NUMBER [16]
  ELSEIF (g_char = "#") THEN
    SET g_digits = ~EXTRACT(1, 32, g_word)
    CALL S_NUMBER [10]
  ELSE
    SET g_other = " " + g_word + "="
    SET g_next = ~LOCATE(g_other, C_ENTITIES)
    IF (g_next >= 0) THEN
      SET g_next = g_next + g_at + 2
      SET g_digits = ~EXTRACT(g_next, 8, C_ENTITIES)
      SET g_next = ~LOCATE(" ", g_digits)
      SET g_digits = ~LEFTSTR(g_next, g_digits)
      CALL S_NUMBER [10]
    ELSEIF ((g_word NOT_CONTAINS "=") AND (g_word NOT_CONTAINS " ") AND (g_word NOT_CONTAINS "&")) THEN
      SET g_doubt = g_word
    ENDIF
  ENDIF
  IF (g_number >= 0) THEN
    SET g_at = g_at + 1
    CALL S_DROP [g_at]
  ENDIF
END SUBROUTINE

SUBROUTINE S_HTML_DECODE
  SET g_doubt = ""
  SET g_rest = g_text
  SET g_out = ""
L_NEXT:
  CALL S_SPLIT ["&"]
  SET g_out = g_out + g_left
  IF (g_at >= 0) THEN
    CALL S_TAKE_ENTITY
    IF (g_number < 0) THEN
      SET g_number = 38
    ENDIF
    CALL S_PUT_UTF8
    GOTO L_NEXT
  ENDIF
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_JSON_ENCODE
  SET g_out = ""
  SET g_last = ~LENGTH(g_text) - 1
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    SET g_at = ~LOCATE(g_char, '"\~<LF>~<CR>~<HT>~<08>~<FF>')
    SET g_code = ~LOCATE(g_char, C_BYTES)
    IF (g_at >= 0) THEN
      SET g_out = g_out + "\" + ~EXTRACT(g_at, 1, '"\nrtbf')
    ELSEIF (g_code < 32) THEN
      SET g_next = g_code / 16
      SET g_code = g_code % 16
      SET g_out = g_out + "\u00" + ~EXTRACT(g_next, 1, "01") + ~EXTRACT(g_code, 1, "0123456789abcdef")
    ELSE
      SET g_out = g_out + g_char
    ENDIF
  ENDDO
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_JSON_DECODE
  SET g_rest = g_text
  SET g_out = ""
  SET g_high = 0
L_NEXT:
  CALL S_SPLIT ["\"]
  SET g_out = g_out + g_left
  CALL S_PEEK
  IF (g_char = "") THEN
    SET g_text = g_out
    IF (g_at >= 0) THEN
      SET g_text = g_out + "\"
    ENDIF
    RETURN
  ENDIF
  CALL S_DROP [1]
  SET g_number = -1
  SET g_at = ~LOCATE(g_char, "nrtbf")
  IF (g_at >= 0) THEN
    SET g_char = ~EXTRACT(g_at, 1, "~<LF>~<CR>~<HT>~<08>~<FF>")
  ELSEIF (g_char = "x") THEN
    CALL S_TAKE_HEX [2]
  ELSEIF (g_char = "u") THEN
    CALL S_TAKE_HEX [4]
  ENDIF
  IF (g_number < 0) THEN
    SET g_out = g_out + g_char
  ELSEIF ((g_number >= 55296) AND (g_number < 56320)) THEN
    ! The first half of a surrogate pair.
    SET g_high = g_number - 55296
  ELSE
    IF ((g_number >= 56320) AND (g_number < 57344)) THEN
      SET g_number = g_high * 1024 + g_number + 9216
    ENDIF
    CALL S_PUT_UTF8
  ENDIF
  GOTO L_NEXT
END SUBROUTINE

SUBROUTINE S_BASE64_ENCODE
  IF (g_text CONTAINS C_NONE) THEN
    RETURN
  ENDIF
  SET g_word = C_LETTERS + "+/"
  SET g_out = ""
  ! g_number holds the bits that are not yet written, and g_high is 2 to the power of their count.
  SET g_number = 0
  SET g_high = 1
  SET g_last = ~LENGTH(g_text) - 1
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    SET g_code = ~LOCATE(g_char, C_BYTES)
    SET g_number = g_number * 256 + g_code
    SET g_high = g_high * 4
    SET g_code = g_number / g_high
    SET g_number = g_number % g_high
    SET g_out = g_out + ~EXTRACT(g_code, 1, g_word)
    IF (g_high = 64) THEN
      SET g_out = g_out + ~EXTRACT(g_number, 1, g_word)
      SET g_number = 0
      SET g_high = 1
    ENDIF
  ENDDO
  SET g_code = g_number * 64 / g_high
  IF (g_high = 4) THEN
    SET g_out = g_out + ~EXTRACT(g_code, 1, g_word) + "=="
  ELSEIF (g_high = 16) THEN
    SET g_out = g_out + ~EXTRACT(g_code, 1, g_word) + "="
  ENDIF
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_BASE64_DECODE
  IF (g_text CONTAINS C_NONE) THEN
    RETURN
  ENDIF
  SET g_word = C_LETTERS + "+/-_"
  SET g_out = ""
  SET g_number = 0
  SET g_high = 1
  SET g_last = ~LENGTH(g_text) - 1
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    SET g_code = ~LOCATE(g_char, g_word)
    SET g_at = ~LOCATE(g_char, "=~<CR>~<LF>")
    IF (g_code >= 0) THEN
      IF (g_code > 63) THEN
        SET g_code = g_code - 2
      ENDIF
      SET g_number = g_number * 64 + g_code
      SET g_high = g_high * 64
    ELSEIF (g_at < 0) THEN
      SET g_text = C_NONE
      RETURN
    ENDIF
    IF (g_high >= 256) THEN
      SET g_high = g_high / 256
      SET g_code = g_number / g_high
      SET g_number = g_number % g_high
      CALL S_PUT_BYTE [g_code]
    ENDIF
  ENDDO
  SET g_text = g_out
  IF (g_high = 64) THEN
    SET g_text = C_NONE
  ENDIF
END SUBROUTINE

SUBROUTINE S_URL_SAFE
  SET g_word = "-"
  CALL S_REPLACE ["+"]
  SET g_word = "_"
  CALL S_REPLACE ["/"]
END SUBROUTINE

SUBROUTINE S_UNPAD
  SET g_word = ""
  CALL S_REPLACE ["="]
END SUBROUTINE

! Takes each letter from the half of C_LETTERS that starts at p_number.
SUBROUTINE S_SET_CASE [p_number]
  IF (g_text CONTAINS C_NONE) THEN
    RETURN
  ENDIF
  SET g_out = ""
  SET g_last = ~LENGTH(g_text) - 1
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    SET g_code = ~LOCATE(g_char, C_BYTES)
    SET g_at = ~LOCATE(g_char, C_LETTERS)
    IF (g_code > 127) THEN
      SET g_out = g_out + g_char
      CALL S_FAIL ["SCL knows the letter case of ASCII only"]
    ELSEIF ((g_at >= 0) AND (g_at < 52)) THEN
      SET g_at = g_at % 26 + p_number
      SET g_out = g_out + ~EXTRACT(g_at, 1, C_LETTERS)
    ELSE
      SET g_out = g_out + g_char
    ENDIF
  ENDDO
  SET g_text = g_out
END SUBROUTINE

SUBROUTINE S_UPPER
  CALL S_SET_CASE [0]
END SUBROUTINE

SUBROUTINE S_LOWER
  CALL S_SET_CASE [26]
END SUBROUTINE

SUBROUTINE S_SLUG
  CALL S_LOWER
  IF (g_text CONTAINS C_NONE) THEN
    RETURN
  ENDIF
  SET g_out = ""
  SET g_word = ""
  DO g_index = 0, g_last
    SET g_char = ~EXTRACT(g_index, 1, g_text)
    IF (C_LETTERS CONTAINS g_char) THEN
      SET g_out = g_out + g_word + g_char
      SET g_word = ""
    ELSEIF ((g_char <> "'") AND (g_out <> "")) THEN
      SET g_word = "-"
    ENDIF
  ENDDO
  SET g_text = g_out
END SUBROUTINE

! Adds p_status to g_text, or with a p_count of 1 takes it away.
SUBROUTINE S_ADD_NUMBER [p_status, p_count]
  SET g_high = p_status
  IF (p_count = 1) THEN
    SET g_high = 0 - p_status
  ENDIF
  SET g_size = ~LENGTH(g_text)
  SET g_number = -1
  IF (g_text = "-1") THEN
    SET g_number = 0
    SET g_high = g_high - 1
  ELSEIF ((g_size > 7) AND (g_text <> C_NONE)) THEN
    CALL S_FAIL ["a number is too long for SCL"]
  ELSE
    SET g_digits = g_text
    CALL S_NUMBER [10]
  ENDIF
  SET g_text = C_NONE
  IF (g_number >= 0) THEN
    SET g_number = g_number + g_high
    CALL S_DIGITS [g_number, 1]
    SET g_text = g_digits
  ENDIF
END SUBROUTINE
