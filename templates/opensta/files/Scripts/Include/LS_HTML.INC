! Finding elements and reading forms. A selector is a list of levels, each inside the one before.
! Lists of names and values are kept as ^A name ^B value ^A name ^B value ^A.

SUBROUTINE S_SELECTOR [f_takes_last]
  SET f_count = 0
  SET f_row = 0
END SUBROUTINE

! f_test holds the level's tests, each as kind ^B name ^B value ^A.
SUBROUTINE S_LEVEL [p_tag]
  SET f_count = f_count + 1
  SET f_tag[f_count] = p_tag
  SET f_tests[f_count] = f_test
END SUBROUTINE

! Removes from h_page all that lies between p_tag and h_open.
SUBROUTINE S_REMOVE [p_tag]
  SET g_rest = h_page
  SET h_page = ""
L_NEXT:
  CALL S_SPLIT_BLIND [p_tag]
  SET h_page = h_page + g_left
  IF (g_at >= 0) THEN
    CALL S_SPLIT_BLIND [h_open]
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! Moves h_rest past the next start tag of this name. h_attrs gets its attributes, and h_start the text from it on.
SUBROUTINE S_TAG [p_tag]
  SET g_rest = h_rest
  SET h_open = "<" + p_tag
  SET h_ok = 0
L_SEEK:
  CALL S_SPLIT_BLIND [h_open]
  CALL S_PEEK
  IF (g_char = "") GOTO L_DONE
  IF ((C_SPACES NOT_CONTAINS g_char) AND ("/>" NOT_CONTAINS g_char)) GOTO L_SEEK
  SET h_ok = 1
  SET h_start = h_open + g_rest
  SET h_attrs = "^A"
L_ATTRIBUTE:
  CALL S_SKIP [" ~<HT>~<LF>~<CR>/="]
  IF ((g_char = "") OR (g_char = ">")) GOTO L_DONE
  CALL S_SPLIT_ANY [" ~<HT>~<LF>~<CR>/>="]
  SET h_attrs = h_attrs + g_left + "^B"
  CALL S_SKIP [C_SPACES]
  IF (g_char = "=") THEN
    CALL S_DROP [1]
    CALL S_SKIP [C_SPACES]
    IF ((g_char = '"') OR (g_char = "'")) THEN
      CALL S_DROP [1]
      CALL S_SPLIT [g_char]
    ELSE
      CALL S_SPLIT_ANY [" ~<HT>~<LF>~<CR>>"]
    ENDIF
    SET h_attrs = h_attrs + g_left
  ENDIF
  SET h_attrs = h_attrs + "^A"
  GOTO L_ATTRIBUTE
L_DONE:
  CALL S_DROP [1]
  SET h_rest = g_rest
END SUBROUTINE

! g_text becomes an attribute of the last tag, not yet decoded.
SUBROUTINE S_ATTRIBUTE [p_kind]
  SET g_rest = h_attrs
  SET g_word = "^A" + p_kind + "^B"
  SET g_text = C_NONE
  CALL S_SPLIT_BLIND [g_word]
  IF (g_at >= 0) THEN
    CALL S_SPLIT ["^A"]
    SET g_text = g_left
  ENDIF
END SUBROUTINE

! h_inner becomes the content of the element whose start tag h_rest follows.
SUBROUTINE S_INNER [p_tag]
  SET h_inner = ""
  SET h_open = " " + p_tag + " "
  IF (" area base br col embed hr img input link meta source track wbr " CONTAINS h_open) THEN
    RETURN
  ENDIF
  SET g_rest = h_rest
  SET h_depth = 1
L_NEXT:
  CALL S_SPLIT_BLIND [p_tag]
  SET h_inner = h_inner + g_left
  CALL S_PEEK
  IF (g_char = "") THEN
    RETURN
  ENDIF
  SET g_word = "  " + h_inner
  SET g_size = ~LENGTH(h_inner)
  IF (g_size >= 2) THEN
    SET g_word = ~RIGHTSTR(2, h_inner)
  ENDIF
  SET g_other = ~RIGHTSTR(1, g_word)
  SET g_word = ~RIGHTSTR(2, g_word)
  IF ((C_SPACES CONTAINS g_char) OR (g_char = ">")) THEN
    IF (g_word = "</") THEN
      SET h_depth = h_depth - 1
      SET g_size = g_size - 2
    ELSEIF ((g_other = "<") AND (" dd dt li option p td th tr " CONTAINS h_open)) THEN
      ! The next one of these ends it.
      SET h_depth = 0
      SET g_size = g_size - 1
    ELSEIF (g_other = "<") THEN
      SET h_depth = h_depth + 1
    ENDIF
  ENDIF
  IF (h_depth = 0) THEN
    SET h_inner = ~LEFTSTR(g_size, h_inner)
    RETURN
  ENDIF
  ! The name as the page spelt it.
  SET g_size = ~LENGTH(h_inner)
  SET h_inner = h_inner + ~EXTRACT(g_size, g_skip, h_rest)
  GOTO L_NEXT
END SUBROUTINE

! h_ok says whether the last tag passes the level's tests.
SUBROUTINE S_PASSES
  SET f_test = f_tests[f_level]
L_NEXT:
  IF (f_test = "") THEN
    RETURN
  ENDIF
  SET g_rest = f_test
  CALL S_SPLIT ["^B"]
  SET f_kind = g_left
  CALL S_SPLIT ["^B"]
  SET h_open = g_left
  CALL S_SPLIT ["^A"]
  SET f_wanted = g_left
  SET f_test = g_rest
  CALL S_ATTRIBUTE [h_open]
  IF (g_text = C_NONE) GOTO L_FAILS
  IF (f_kind = "has") GOTO L_NEXT
  CALL S_HTML_DECODE
  IF (f_kind = "class") THEN
    CALL S_COLLAPSE
    SET g_text = " " + g_text + " "
    SET f_wanted = " " + f_wanted + " "
  ENDIF
  IF (g_text = f_wanted, CASE_BLIND) GOTO L_NEXT
  IF ((f_kind <> "equals") AND (g_text CONTAINS f_wanted, CASE_BLIND)) GOTO L_NEXT
L_FAILS:
  SET h_ok = 0
END SUBROUTINE

! h_ok says whether some text between the tags of h_inner is f_text.
SUBROUTINE S_HOLDS_TEXT
  SET h_value = h_inner
L_NEXT:
  SET g_rest = h_value
  CALL S_SPLIT ["<"]
  SET g_text = g_left
  CALL S_SPLIT [">"]
  SET h_value = g_rest
  CALL S_HTML_DECODE
  CALL S_COLLAPSE
  IF (g_text <> f_text) THEN
    IF (h_value <> "") GOTO L_NEXT
    SET h_ok = 0
  ENDIF
END SUBROUTINE

! Sets f_found, and f_attrs and f_inner of the element at the level f_result.
SUBROUTINE S_FIND
  IF (h_page = "") THEN
    SET h_page = g_page
    SET h_open = "</script"
    CALL S_REMOVE ["<script"]
    SET h_open = "-->"
    CALL S_REMOVE ["<!--"]
  ENDIF
  SET g_text = f_text
  CALL S_COLLAPSE
  SET f_text = g_text
  SET f_found = 0
  SET f_level = 1
  SET f_scope[1] = h_page
L_SEEK:
  IF (f_level = 0) GOTO L_DONE
  SET h_rest = f_scope[f_level]
  SET f_name = f_tag[f_level]
  CALL S_TAG [f_name]
  SET f_scope[f_level] = h_rest
  IF (h_ok = 0) THEN
    SET f_level = f_level - 1
    GOTO L_SEEK
  ENDIF
  CALL S_PASSES
  IF (h_ok = 0) GOTO L_SEEK
  CALL S_INNER [f_name]
  IF (f_level = f_result) THEN
    SET f_held_attrs = h_attrs
    SET f_held_inner = h_inner
  ELSEIF (f_level = f_row) THEN
    CALL S_HOLDS_TEXT
    IF (h_ok = 0) GOTO L_SEEK
    ! The row itself may be the element.
    SET g_size = ~LENGTH(h_start) - ~LENGTH(h_rest)
    SET h_inner = ~LEFTSTR(g_size, h_start) + h_inner
  ENDIF
  IF (f_level < f_count) THEN
    SET f_level = f_level + 1
    SET f_scope[f_level] = h_inner
    GOTO L_SEEK
  ENDIF
  SET f_found = 1
  SET f_attrs = f_held_attrs
  SET f_inner = f_held_inner
  IF (f_takes_last = 1) GOTO L_SEEK
L_DONE:
  SET g_doubt = ""
END SUBROUTINE

! g_text becomes the attribute h_name of the element found, or with no name its text.
SUBROUTINE S_READ
  SET g_text = C_NONE
  IF ((f_found = 1) AND (h_name = "")) THEN
    SET g_text = f_inner
    CALL S_STRIP_TAGS
    CALL S_HTML_DECODE
    CALL S_COLLAPSE
  ELSEIF (f_found = 1) THEN
    SET h_attrs = f_attrs
    CALL S_ATTRIBUTE [h_name]
    CALL S_HTML_DECODE
  ENDIF
END SUBROUTINE

! Moves to the next control of this tag that a browser would submit. h_field gets its name.
SUBROUTINE S_CONTROL [p_tag]
L_NEXT:
  CALL S_TAG [p_tag]
  IF (h_ok = 1) THEN
    CALL S_ATTRIBUTE ["name"]
    IF ((g_text = C_NONE) OR (h_attrs CONTAINS "^Adisabled^B", CASE_BLIND)) GOTO L_NEXT
    CALL S_HTML_DECODE
    SET h_field = g_text + "^B"
  ENDIF
END SUBROUTINE

! h_fields gets what a browser would submit for the form found.
SUBROUTINE S_FORM
  SET h_fields = "^A"
  IF (f_found = 0) THEN
    CALL S_FAIL ["the response lacks its form"]
    RETURN
  ENDIF
  SET h_rest = f_inner
L_INPUT:
  CALL S_CONTROL ["input"]
  IF (h_ok = 1) THEN
    CALL S_ATTRIBUTE ["type"]
    SET f_kind = " " + g_text + " "
    IF (" submit button image reset file " CONTAINS f_kind, CASE_BLIND) GOTO L_INPUT
    SET h_value = ""
    IF (" checkbox radio " CONTAINS f_kind, CASE_BLIND) THEN
      IF (h_attrs NOT_CONTAINS "^Achecked^B", CASE_BLIND) GOTO L_INPUT
      SET h_value = "on"
    ENDIF
    CALL S_ATTRIBUTE ["value"]
    IF (g_text <> C_NONE) THEN
      SET h_value = g_text
    ENDIF
    SET h_fields = h_fields + h_field + h_value + "^A"
    GOTO L_INPUT
  ENDIF
  SET h_rest = f_inner
L_TEXT_AREA:
  CALL S_CONTROL ["textarea"]
  IF (h_ok = 1) THEN
    CALL S_INNER ["textarea"]
    SET g_text = h_inner
    CALL S_CRLF
    SET g_rest = g_text
    CALL S_PEEK
    IF (g_char = "~<CR>") THEN
      CALL S_DROP [2]
    ENDIF
    SET h_fields = h_fields + h_field + g_rest + "^A"
    GOTO L_TEXT_AREA
  ENDIF
  SET h_rest = f_inner
L_SELECT:
  CALL S_CONTROL ["select"]
  IF (h_ok = 1) THEN
    CALL S_INNER ["select"]
    SET h_options = h_rest
    CALL S_OPTIONS
    SET h_fields = h_fields + h_chosen
    SET h_rest = h_options
    GOTO L_SELECT
  ENDIF
END SUBROUTINE

! h_chosen gets the fields of the list whose options are in h_inner.
SUBROUTINE S_OPTIONS
  SET h_multiple = ~LOCATE("^Amultiple^B", h_attrs), CASE_BLIND
  SET h_rest = h_inner
  SET h_chosen = ""
L_NEXT:
  CALL S_TAG ["option"]
  IF (h_ok = 0) THEN
    RETURN
  ELSEIF (h_attrs NOT_CONTAINS "^Aselected^B", CASE_BLIND) THEN
    IF ((h_multiple >= 0) OR (h_chosen <> "") OR (h_attrs CONTAINS "^Adisabled^B", CASE_BLIND)) GOTO L_NEXT
  ENDIF
  CALL S_ATTRIBUTE ["value"]
  IF (g_text = C_NONE) THEN
    SET g_rest = h_rest
    CALL S_SPLIT ["<"]
    SET g_text = g_left
    CALL S_COLLAPSE
  ENDIF
  IF (h_multiple < 0) THEN
    SET h_chosen = ""
  ENDIF
  SET h_chosen = h_chosen + h_field + g_text + "^A"
  GOTO L_NEXT
END SUBROUTINE

! g_text becomes the field h_name. p_status counts the fields of that name before it.
SUBROUTINE S_FIELD [p_status]
  SET g_rest = h_fields
  SET h_field = "^A" + h_name + "^B"
  SET g_text = C_NONE
L_NEXT:
  CALL S_SPLIT [h_field]
  SET p_status = p_status - 1
  IF ((g_at >= 0) AND (p_status >= 0)) GOTO L_NEXT
  IF (g_at >= 0) THEN
    CALL S_SPLIT ["^A"]
    SET g_text = g_left
  ENDIF
  CALL S_HTML_DECODE
  CALL S_CRLF
END SUBROUTINE
