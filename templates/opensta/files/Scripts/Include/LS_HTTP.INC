! What a browser does around a request: bodies, cookies, links and static files.
! g_jar has a line for each cookie: its domain, a space, its path, a space, and name=value.

! Adds g_name and g_text to a form. A field that its form no longer has is left out.
SUBROUTINE S_ADD_FIELD
  IF (g_text CONTAINS C_NONE) THEN
    RETURN
  ELSEIF (g_body <> "") THEN
    SET g_body = g_body + "&"
  ENDIF
  CALL S_FORM_ENCODE
  SET c_pair = g_text
  SET g_text = g_name
  CALL S_FORM_ENCODE
  SET g_body = g_body + g_text + "=" + c_pair
END SUBROUTINE

SUBROUTINE S_QUOTE_NAME
  SET g_word = "%22"
  CALL S_REPLACE ['"']
  SET g_word = "%0D"
  CALL S_REPLACE ["~<CR>"]
  SET g_word = "%0A"
  CALL S_REPLACE ["~<LF>"]
  SET g_text = '"' + g_text + '"'
END SUBROUTINE

! The same for a multipart body. With g_type, the part is a file called g_file.
SUBROUTINE S_ADD_PART
  IF (g_text NOT_CONTAINS C_NONE) THEN
    SET c_pair = g_text
    SET g_text = g_name
    CALL S_QUOTE_NAME
    SET g_body = g_body + "--" + C_BOUNDARY + "~<CR>~<LF>Content-Disposition: form-data; name=" + g_text
    IF (g_type <> "") THEN
      SET g_text = g_file
      CALL S_QUOTE_NAME
      SET g_body = g_body + "; filename=" + g_text + "~<CR>~<LF>Content-Type: " + g_type
    ENDIF
    SET g_body = g_body + "~<CR>~<LF>~<CR>~<LF>" + c_pair + "~<CR>~<LF>"
  ENDIF
  SET g_type = ""
END SUBROUTINE

! Escapes g_url as a browser does, and sets g_host, c_domain and g_target from it.
SUBROUTINE S_PARSE_URL
  SET g_text = g_url
  CALL S_PERCENT ["!$%&'()*+,-./:;=?@[\]~^_`{|}~~"]
  SET g_url = g_text
  SET g_rest = g_url
  CALL S_SPLIT ["://"]
  CALL S_SPLIT_ANY ["/"]
  SET g_host = g_left
  SET g_target = g_rest
  SET g_rest = g_host
  CALL S_SPLIT [":"]
  SET c_domain = g_left
END SUBROUTINE

! g_headers gets these headers, the host and the cookies, and g_length the length of g_body.
SUBROUTINE S_ADDRESS [p_mark]
  SET g_headers = p_mark
  CALL S_PARSE_URL
  SET g_headers = g_headers + "Host: " + g_host
  SET c_rest = g_jar
  SET c_sent = "^JCookie: "
L_COOKIE:
  IF (c_rest <> "") THEN
    SET g_rest = c_rest
    CALL S_SPLIT [" "]
    SET c_key = g_left + " "
    CALL S_SPLIT [" "]
    SET g_next = ~LOCATE(g_left, g_target)
    CALL S_SPLIT ["^J"]
    SET c_rest = g_rest
    ! A domain that starts with a dot covers the hosts below it too.
    SET c_line = "." + c_domain + " "
    SET c_pair = c_domain + " "
    SET g_at = ~LOCATE(".", c_key)
    IF ((g_next = 0) AND ((c_key = c_pair) OR ((g_at = 0) AND (c_line CONTAINS c_key)))) THEN
      SET g_headers = g_headers + c_sent + g_left
      SET c_sent = "; "
    ENDIF
    GOTO L_COOKIE
  ENDIF
  SET g_size = ~LENGTH(g_body)
  CALL S_DIGITS [g_size, 1]
  SET g_length = g_digits
  IF (g_size >= 65535) THEN
    CALL S_FAIL ["the request's body is too long for SCL"]
  ENDIF
END SUBROUTINE

! g_left becomes an attribute of the cookie in c_line, or nothing.
SUBROUTINE S_COOKIE_PART [p_kind]
  SET g_rest = c_line
  CALL S_SPLIT_BLIND [p_kind]
  CALL S_SPLIT [";"]
END SUBROUTINE

! Stores the cookies that g_head sets.
SUBROUTINE S_STORE_COOKIES
  SET c_rest = "^J" + g_head
L_NEXT:
  SET g_rest = c_rest
  CALL S_SPLIT_BLIND ["^JSet-Cookie:"]
  IF (g_at < 0) THEN
    RETURN
  ENDIF
  CALL S_SKIP [" "]
  CALL S_SPLIT_ANY ["~<CR>~<LF>"]
  SET c_rest = g_rest
  SET g_rest = g_left
  CALL S_SPLIT_ANY [";"]
  SET c_pair = g_left
  SET g_text = g_rest
  CALL S_STRIP_SPACES
  SET c_line = g_text

  CALL S_COOKIE_PART [";Path="]
  SET c_path = g_left
  IF (c_path = "") THEN
    CALL S_FOLDER
    SET g_size = ~LENGTH(g_text) - 1
    SET c_path = "/"
    IF (g_size > 0) THEN
      SET c_path = ~LEFTSTR(g_size, g_text)
    ENDIF
  ENDIF
  CALL S_COOKIE_PART [";Domain="]
  SET g_rest = g_left
  CALL S_SKIP ["."]
  SET c_key = "." + g_rest
  IF (g_rest = "") THEN
    SET c_key = c_domain
  ENDIF
  SET c_key = c_key + " " + c_path + " "

  SET g_rest = c_pair
  CALL S_SPLIT ["="]
  SET c_sent = "^J" + c_key + g_left + "="
  SET g_rest = "^J" + g_jar
  CALL S_SPLIT [c_sent]
  IF (g_at >= 0) THEN
    SET g_jar = g_left + "^J"
    CALL S_SPLIT ["^J"]
    SET g_rest = g_jar + g_rest
    CALL S_DROP [1]
    SET g_jar = g_rest
  ENDIF
  ! Servers delete a cookie with an age of 0, or a date in 1970.
  CALL S_COOKIE_PART [";Expires="]
  IF ((g_left CONTAINS "1970") OR (c_line CONTAINS ";Max-Age=0", CASE_BLIND)) GOTO L_NEXT
  IF (c_line CONTAINS ";Max-Age=-", CASE_BLIND) GOTO L_NEXT
  SET g_jar = g_jar + c_key + c_pair + "^J"
  GOTO L_NEXT
END SUBROUTINE

! g_text becomes the value of the cookie g_after.
SUBROUTINE S_COOKIE
  SET g_text = g_jar
  SET g_after = " " + g_after + "="
  SET g_until = "^J"
  CALL S_CUT ["text"]
END SUBROUTINE

! g_text becomes the response header g_after.
SUBROUTINE S_HEADER
  SET g_text = C_NONE
  SET g_rest = "^J" + g_head
  SET g_after = "^J" + g_after + ":"
  CALL S_SPLIT_BLIND [g_after]
  IF (g_at >= 0) THEN
    CALL S_SKIP [" "]
    CALL S_SPLIT_ANY ["~<CR>~<LF>"]
    SET g_text = g_left
  ENDIF
END SUBROUTINE

! g_text becomes a line for each response header g_after.
SUBROUTINE S_HEADERS
  SET g_text = ""
  SET g_rest = "^J" + g_head
  SET g_after = "^J" + g_after + ":"
L_NEXT:
  CALL S_SPLIT_BLIND [g_after]
  IF (g_at >= 0) THEN
    CALL S_SKIP [" "]
    CALL S_SPLIT_ANY ["~<CR>~<LF>"]
    SET g_text = g_text + g_left + "^J"
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! p_tag lists the statuses that pass.
SUBROUTINE S_RECEIVED [p_tag]
  SET h_page = ""
  CALL S_STORE_COOKIES
  SET g_after = "Content-Type"
  CALL S_HEADER
  IF (g_text CONTAINS "html") THEN
    SET r_referrer = "Referer: " + g_url + "^J"
  ENDIF
  CALL S_DIGITS [g_status, 3]
  IF (p_tag NOT_CONTAINS g_digits) THEN
    SET g_left = "expected status " + p_tag + ", got " + g_digits
    CALL S_FAIL [g_left]
  ENDIF
END SUBROUTINE

! g_text becomes the path of g_target, up to its last slash.
SUBROUTINE S_FOLDER
  SET g_rest = g_target
  CALL S_SPLIT ["?"]
  SET g_rest = g_left
  SET g_text = ""
L_NEXT:
  CALL S_SPLIT ["/"]
  IF (g_at >= 0) THEN
    SET g_text = g_text + g_left + "/"
    GOTO L_NEXT
  ENDIF
END SUBROUTINE

! Resolves the link in g_text. Only the path and query are kept, so that no link can lead load to another host.
SUBROUTINE S_RESOLVE
  IF (g_text = C_NONE) THEN
    RETURN
  ENDIF
  SET g_rest = g_text
  CALL S_SKIP [C_SPACES]
  CALL S_SPLIT ["#"]
  SET g_rest = g_left
  CALL S_SPLIT_ANY ["?"]
  SET c_line = g_left
  SET c_sent = g_rest
  SET g_rest = c_line
  CALL S_PEEK
  SET g_next = ~LOCATE("//", c_line)
  IF ((g_next = 0) OR (c_line CONTAINS "://")) THEN
    CALL S_SPLIT ["//"]
    CALL S_SPLIT ["/"]
    SET c_line = "/" + g_rest
  ELSEIF (g_char = "") THEN
    SET g_rest = g_target
    CALL S_SPLIT_ANY ["?"]
    SET c_line = g_left
    IF (c_sent = "") THEN
      SET c_sent = g_rest
    ENDIF
  ELSEIF (g_char <> "/") THEN
    CALL S_FOLDER
    SET c_line = g_text + c_line
  ENDIF
  SET g_text = c_line
  SET g_word = "/"
  CALL S_REPLACE ["/./"]
  SET r_page = g_target
L_UP:
  SET g_rest = g_text
  CALL S_SPLIT ["/../"]
  IF (g_at >= 0) THEN
    SET c_line = g_rest
    SET g_target = g_left
    CALL S_FOLDER
    IF (g_text = "") THEN
      SET g_text = "/"
    ENDIF
    SET g_text = g_text + c_line
    GOTO L_UP
  ENDIF
  SET g_target = r_page
  SET g_text = g_text + c_sent
  CALL S_PERCENT ["!$%&'()*+,-./:;=?@[\]~^_`{|}~~"]
END SUBROUTINE

! Queues the static file g_url on the connection p_number. Six are fetched at a time.
SUBROUTINE S_ADD_FILE [p_number, p_status]
  IF ((g_url NOT_CONTAINS C_NONE) AND (g_fail = "")) THEN
    SET r_count = r_count + 1
    SET r_url[r_count] = g_url
    SET r_connection[r_count] = p_number
    SET r_expected[r_count] = p_status
  ENDIF
  ! The connections of an origin come in turn, and the last one ends a round.
  SET g_next = p_number % 6
  IF ((r_count = 6) OR (g_next = 0)) THEN
    CALL S_GET_FILES
  ENDIF
END SUBROUTINE

SUBROUTINE S_GET_FILES
  SET g_body = ""
  DO r_index = 1, r_count
    SET g_url = r_url[r_index]
    SET g_headers = C_BROWSER + r_referrer + "Accept: */*^J"
    IF (r_basic <> "") THEN
      SET g_at = ~LOCATE(r_origin, g_url)
      IF (g_at = 0) THEN
        SET g_headers = g_headers + r_basic
      ENDIF
    ENDIF
    CALL S_ADDRESS [g_headers]
    GET URI g_url + " HTTP/1.0" ON r_connection[r_index] &
      HEADER g_headers &
      ,RETURNING CODE r_status[r_index]
  ENDDO
  SYNCHRONIZE REQUESTS, WITH TIMEOUT 60, ON TIMEOUT GOTO L_TIMEOUT
  DO r_index = 1, r_count
    SET g_url = r_url[r_index]
    CALL S_PARSE_URL
    LOAD RESPONSE_INFO HEADER ON r_connection[r_index] INTO g_head
    CALL S_STORE_COOKIES
    SET g_status = r_status[r_index]
    IF ((g_status <> 200) AND (g_status <> r_expected[r_index])) THEN
      CALL S_DIGITS [g_status, 3]
      SET g_rest = g_target
      CALL S_SPLIT ["?"]
      SET g_left = g_left + " got " + g_digits
      CALL S_FAIL [g_left]
    ENDIF
  ENDDO
  GOTO L_DONE
L_TIMEOUT:
  CALL S_FAIL ["no response to a static file within 60 s"]
L_DONE:
  DISCONNECT ALL
  SET r_count = 0
END SUBROUTINE
