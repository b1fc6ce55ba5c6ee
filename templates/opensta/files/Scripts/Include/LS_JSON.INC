! Following a path through JSON. j_node holds the text of the value reached, or nothing.

! j_value becomes the text of the value or key at j_at, which moves past it. At the end it becomes nothing.
SUBROUTINE S_JSON_NEXT
  SET j_from = -1
  SET j_depth = 0
  SET j_quoted = 0
  SET g_last = ~LENGTH(j_node)
L_NEXT:
  IF (j_at >= g_last) GOTO L_END
  SET g_char = ~EXTRACT(j_at, 1, j_node)
  IF (j_quoted = 1) THEN
    IF (g_char = "\") THEN
      SET j_at = j_at + 1
    ELSEIF (g_char = '"') THEN
      SET j_quoted = 0
    ENDIF
  ELSEIF (" ~<HT>~<LF>~<CR>,:" CONTAINS g_char) THEN
    IF ((j_depth = 0) AND (j_from >= 0)) GOTO L_END
  ELSEIF ("}]" CONTAINS g_char) THEN
    IF (j_depth = 0) GOTO L_END
    SET j_depth = j_depth - 1
  ELSE
    IF (j_from < 0) THEN
      SET j_from = j_at
    ENDIF
    IF (g_char = '"') THEN
      SET j_quoted = 1
    ELSEIF ("{[" CONTAINS g_char) THEN
      SET j_depth = j_depth + 1
    ENDIF
  ENDIF
  SET j_at = j_at + 1
  GOTO L_NEXT
L_END:
  SET j_value = ""
  IF (j_from >= 0) THEN
    SET g_size = j_at - j_from
    SET j_value = ~EXTRACT(j_from, g_size, j_node)
  ENDIF
END SUBROUTINE

SUBROUTINE S_JSON_ROOT
  SET j_node = g_page
  SET j_at = 0
  CALL S_JSON_NEXT
  SET j_node = j_value
END SUBROUTINE

! Steps inside j_node, if it opens with this bracket.
SUBROUTINE S_JSON_ENTER [p_kind]
  SET g_rest = j_node
  CALL S_PEEK
  IF (g_char <> p_kind) THEN
    SET j_node = ""
  ENDIF
  SET j_at = 1
END SUBROUTINE

! g_text becomes the string, number or boolean that is in g_rest.
SUBROUTINE S_JSON_TEXT
  SET g_text = g_rest
  CALL S_PEEK
  IF ((g_char = "") OR (g_char = "{") OR (g_char = "[") OR (g_rest = "null")) THEN
    SET g_text = C_NONE
  ELSEIF (g_char = '"') THEN
    SET g_after = '"'
    SET g_until = '"'
    CALL S_CUT ["quote"]
    CALL S_JSON_DECODE
  ENDIF
END SUBROUTINE

SUBROUTINE S_JSON_SCALAR
  SET g_rest = j_node
  CALL S_JSON_TEXT
END SUBROUTINE

SUBROUTINE S_JSON_KEY
  CALL S_JSON_ENTER ["{"]
  SET j_match = ""
L_NEXT:
  CALL S_JSON_NEXT
  IF (j_value <> "") THEN
    SET g_rest = j_value
    CALL S_JSON_TEXT
    CALL S_JSON_NEXT
    IF (g_text = j_key) THEN
      SET j_match = j_value
    ENDIF
    GOTO L_NEXT
  ENDIF
  SET j_node = j_match
END SUBROUTINE

SUBROUTINE S_JSON_INDEX [p_status]
  CALL S_JSON_ENTER ["["]
L_NEXT:
  CALL S_JSON_NEXT
  SET p_status = p_status - 1
  IF ((p_status >= 0) AND (j_value <> "")) GOTO L_NEXT
  SET j_node = j_value
END SUBROUTINE

! Picks the first item whose j_key is j_wanted.
SUBROUTINE S_JSON_WHERE
  CALL S_JSON_ENTER ["["]
  SET j_list = j_node
  SET j_list_at = j_at
L_NEXT:
  SET j_node = j_list
  SET j_at = j_list_at
  CALL S_JSON_NEXT
  SET j_list_at = j_at
  SET j_item = j_value
  IF (j_item <> "") THEN
    SET j_node = j_item
    CALL S_JSON_KEY
    CALL S_JSON_SCALAR
    IF (g_text <> j_wanted) GOTO L_NEXT
  ENDIF
  SET j_node = j_item
END SUBROUTINE
