! Taking text apart. These consume g_rest, and leave what they passed in g_left.

! Splits around g_skip characters at g_at. Where g_at is -1, all goes left.
SUBROUTINE S_TAKE
  SET g_left = g_rest
  IF (g_at < 0) THEN
    SET g_rest = ""
  ELSE
    SET g_left = ~LEFTSTR(g_at, g_rest)
    SET g_size = ~LENGTH(g_rest) - g_at - g_skip
    SET g_rest = ~RIGHTSTR(g_size, g_rest)
  ENDIF
END SUBROUTINE

SUBROUTINE S_SPLIT [p_mark]
  SET g_at = ~LOCATE(p_mark, g_rest)
  SET g_skip = ~LENGTH(p_mark)
  CALL S_TAKE
END SUBROUTINE

SUBROUTINE S_SPLIT_BLIND [p_mark]
  SET g_at = ~LOCATE(p_mark, g_rest), CASE_BLIND
  SET g_skip = ~LENGTH(p_mark)
  CALL S_TAKE
END SUBROUTINE

! Splits before the first of these characters.
SUBROUTINE S_SPLIT_ANY [p_mark]
  SET g_at = -1
  SET g_skip = 0
  SET g_last = ~LENGTH(p_mark) - 1
  DO g_index = 0, g_last
    SET g_other = ~EXTRACT(g_index, 1, p_mark)
    SET g_next = ~LOCATE(g_other, g_rest)
    IF ((g_next >= 0) AND ((g_at < 0) OR (g_next < g_at))) THEN
      SET g_at = g_next
    ENDIF
  ENDDO
  CALL S_TAKE
END SUBROUTINE

! g_char becomes the next character, or nothing at the end.
SUBROUTINE S_PEEK
  SET g_char = ""
  IF (g_rest <> "") THEN
    SET g_char = ~LEFTSTR(1, g_rest)
  ENDIF
END SUBROUTINE

SUBROUTINE S_DROP [p_count]
  SET g_size = ~LENGTH(g_rest) - p_count
  IF (g_size > 0) THEN
    SET g_rest = ~RIGHTSTR(g_size, g_rest)
  ELSE
    SET g_rest = ""
  ENDIF
END SUBROUTINE

! Drops any of these characters, and peeks at the one that follows.
SUBROUTINE S_SKIP [p_mark]
L_NEXT:
  CALL S_PEEK
  IF (g_char = "") THEN
    RETURN
  ELSEIF (p_mark CONTAINS g_char) THEN
    CALL S_DROP [1]
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! Replaces each p_mark in g_text by g_word.
SUBROUTINE S_REPLACE [p_mark]
  SET g_rest = g_text
  SET g_text = ""
L_NEXT:
  CALL S_SPLIT [p_mark]
  SET g_text = g_text + g_left
  IF (g_at >= 0) THEN
    SET g_text = g_text + g_word
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! Replaces each kind of white space in g_text by g_word.
SUBROUTINE S_SET_SPACES
  CALL S_REPLACE [" "]
  CALL S_REPLACE ["~<HT>"]
  CALL S_REPLACE ["~<LF>"]
  CALL S_REPLACE ["~<CR>"]
  CALL S_REPLACE ["~<FF>"]
  CALL S_REPLACE ["~<C2>~<A0>"]
END SUBROUTINE

SUBROUTINE S_STRIP_SPACES
  SET g_word = ""
  CALL S_SET_SPACES
END SUBROUTINE

SUBROUTINE S_COLLAPSE
  SET g_word = " "
  CALL S_SET_SPACES
  SET g_rest = g_text
  SET g_text = ""
  SET g_word = ""
L_NEXT:
  CALL S_SPLIT [" "]
  IF (g_left <> "") THEN
    SET g_text = g_text + g_word + g_left
    SET g_word = " "
  ENDIF
  IF (g_at >= 0) GOTO L_NEXT
END SUBROUTINE

SUBROUTINE S_STRIP_TAGS
  SET g_rest = g_text
  SET g_text = ""
L_NEXT:
  CALL S_SPLIT ["<"]
  SET g_text = g_text + g_left
  IF (g_at >= 0) THEN
    CALL S_SPLIT [">"]
    IF (g_at >= 0) GOTO L_NEXT
    SET g_text = g_text + "<" + g_left
  ENDIF
END SUBROUTINE

SUBROUTINE S_CRLF
  SET g_word = "~<LF>"
  CALL S_REPLACE ["~<CR>~<LF>"]
  CALL S_REPLACE ["~<CR>"]
  SET g_word = "~<CR>~<LF>"
  CALL S_REPLACE ["~<LF>"]
END SUBROUTINE

! Keeps what lies between g_after and g_until, which is a text, any_of some characters, or a quote.
SUBROUTINE S_CUT [p_kind]
  IF (g_text = C_NONE) GOTO L_MISS
  SET g_rest = g_text
  SET g_text = ""
  IF (g_after <> "") THEN
    CALL S_SPLIT [g_after]
    IF (g_at < 0) GOTO L_MISS
  ENDIF
  IF (p_kind = "any_of") THEN
    CALL S_SPLIT_ANY [g_until]
    SET g_text = g_left
    RETURN
  ELSEIF (g_until = "") THEN
    RETURN
  ELSEIF (p_kind = "text") THEN
    CALL S_SPLIT [g_until]
    IF (g_at < 0) GOTO L_MISS
    SET g_text = g_left
    RETURN
  ENDIF
  SET g_word = g_until + "\"
L_QUOTED:
  CALL S_SPLIT_ANY [g_word]
  SET g_text = g_text + g_left
  CALL S_PEEK
  IF (g_char = g_until) THEN
    RETURN
  ELSEIF (g_char = "\") THEN
    SET g_text = g_text + ~EXTRACT(0, 2, g_rest)
    CALL S_DROP [2]
    GOTO L_QUOTED
  ENDIF
L_MISS:
  SET g_text = C_NONE
END SUBROUTINE

! Keeps what follows the last g_after.
SUBROUTINE S_AFTER_LAST
  SET g_rest = g_text
  SET g_text = C_NONE
L_NEXT:
  CALL S_SPLIT [g_after]
  IF (g_at >= 0) THEN
    SET g_text = g_rest
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! g_digits becomes p_number, with at least p_count digits. CONVERT is not to be trusted.
SUBROUTINE S_DIGITS [p_number, p_count]
  SET g_digits = ""
L_NEXT:
  SET g_index = p_number % 10
  SET g_digits = ~EXTRACT(g_index, 1, C_DIGITS) + g_digits
  SET p_number = p_number / 10
  SET p_count = p_count - 1
  IF ((p_number > 0) OR (p_count > 0)) GOTO L_NEXT
END SUBROUTINE

! g_number becomes the value of g_digits in the base p_number, or -1.
SUBROUTINE S_NUMBER [p_number]
  SET g_number = -1
  SET g_last = ~LENGTH(g_digits) - 1
  IF ((g_last < 0) OR (g_last > 6)) THEN
    RETURN
  ENDIF
  SET g_number = 0
  DO g_index = 0, g_last
    SET g_other = ~EXTRACT(g_index, 1, g_digits)
    SET g_code = ~LOCATE(g_other, C_DIGITS), CASE_BLIND
    IF ((g_code < 0) OR (g_code >= p_number)) THEN
      SET g_number = -1
      RETURN
    ENDIF
    SET g_number = g_number * p_number + g_code
  ENDDO
END SUBROUTINE

! The first failure is the one that is reported.
SUBROUTINE S_FAIL [p_mark]
  IF (g_fail = "") THEN
    SET g_fail = p_mark
  ENDIF
END SUBROUTINE

! Fails where a variable of p_count characters could not hold g_text faithfully: SET would cut it off in silence.
SUBROUTINE S_KEEP [p_count]
  SET g_size = ~LENGTH(g_text)
  IF (g_size >= p_count) THEN
    CALL S_FAIL ["a value is too long for its variable"]
  ELSEIF (g_doubt <> "") THEN
    SET g_left = "a value holds the entity &" + g_doubt + ";, which LS_VARIABLES.INC does not list"
    CALL S_FAIL [g_left]
  ENDIF
END SUBROUTINE

SUBROUTINE S_REQUIRE [p_kind]
  IF (g_text = C_NONE) THEN
    SET g_left = "the response has no value for " + p_kind
    CALL S_FAIL [g_left]
  ENDIF
END SUBROUTINE

! Fails with g_name unless the page, as it is or as g_text, holds g_after (1) or does not (0).
SUBROUTINE S_CHECK [p_number]
  SET g_doubt = ""
  SET g_number = 1
  IF (g_after <> "") THEN
    IF ((g_page NOT_CONTAINS g_after) AND (g_text NOT_CONTAINS g_after)) THEN
      SET g_number = 0
    ENDIF
  ENDIF
  IF (g_number <> p_number) THEN
    CALL S_FAIL [g_name]
  ENDIF
END SUBROUTINE
