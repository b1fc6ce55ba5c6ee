! Values that come from no response: data cells, random text and the time.

! g_text becomes the next cell of d_cells, for a variable of p_status characters.
SUBROUTINE S_NEXT_CELL [p_status]
  SET g_rest = d_cells
  CALL S_SPLIT [","]
  SET d_cells = g_rest
  SET g_text = g_left
  CALL S_URL_DECODE
  CALL S_KEEP [p_status]
END SUBROUTINE

! g_text becomes p_count characters drawn from g_after.
SUBROUTINE S_RANDOM [p_count]
  SET g_text = ""
  SET g_size = ~LENGTH(g_after)
  DO g_index = 1, p_count
    GENERATE m_random
    SET g_at = m_random % g_size
    SET g_text = g_text + ~EXTRACT(g_at, 1, g_after)
  ENDDO
END SUBROUTINE

SUBROUTINE S_UUID
  SET g_after = "89ab"
  CALL S_RANDOM [1]
  SET g_word = g_text
  SET g_after = "0123456789abcdef"
  CALL S_RANDOM [30]
  SET g_text = ~EXTRACT(0, 8, g_text) + "-" + ~EXTRACT(8, 4, g_text) + "-4" + ~EXTRACT(12, 3, g_text) + &
    "-" + g_word + ~EXTRACT(15, 3, g_text) + "-" + ~EXTRACT(18, 12, g_text)
END SUBROUTINE

! Adds g_number to g_text with p_status digits, and then p_tag.
SUBROUTINE S_PUT_NUMBER [p_status, p_tag]
  CALL S_DIGITS [g_number, p_status]
  SET g_text = g_text + g_digits + p_tag
END SUBROUTINE

! g_text becomes the time as seconds, milliseconds or iso. The machine's clock must show UTC.
SUBROUTINE S_NOW [p_kind]
  LOAD DATE INTO m_days
  LOAD TIME INTO m_ticks
  SET m_days = m_days - 40587
  SET g_text = ""
  IF (p_kind <> "iso") THEN
    ! In hundreds of seconds first, since the whole would not fit 32 bits after 2038.
    SET g_number = m_days * 864 + (m_ticks / 10000)
    CALL S_PUT_NUMBER [1, ""]
    SET g_number = m_ticks / 100 % 100
    CALL S_PUT_NUMBER [2, ""]
    IF (p_kind = "milliseconds") THEN
      SET g_number = m_ticks % 100
      CALL S_PUT_NUMBER [2, "0"]
    ENDIF
    RETURN
  ENDIF
  ! Years are counted from March 1968, so that each leap day ends a cycle of four. This holds until 2100.
  SET m_days = m_days + 671
  SET m_year = m_days * 4 + 3 / 1461
  SET m_days = m_days - (m_year * 1461 / 4)
  SET m_month = m_days * 5 + 2 / 153
  SET g_number = m_month / 10 + m_year + 1968
  CALL S_PUT_NUMBER [4, "-"]
  SET g_number = m_month + 2 % 12 + 1
  CALL S_PUT_NUMBER [2, "-"]
  SET g_number = m_days - (m_month * 153 + 2 / 5) + 1
  CALL S_PUT_NUMBER [2, "T"]
  SET g_number = m_ticks / 360000
  CALL S_PUT_NUMBER [2, ":"]
  SET g_number = m_ticks / 6000 % 60
  CALL S_PUT_NUMBER [2, ":"]
  SET g_number = m_ticks / 100 % 60
  CALL S_PUT_NUMBER [2, "."]
  SET g_number = m_ticks % 100
  CALL S_PUT_NUMBER [2, "0Z"]
END SUBROUTINE
