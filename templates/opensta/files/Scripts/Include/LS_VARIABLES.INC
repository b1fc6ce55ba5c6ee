! SCL has no local variables, so the subroutines share these. Most take and leave their value in g_text.
CHARACTER*512 USER_AGENT
INTEGER USE_PAGE_TIMERS

CONSTANT C_NONE = "__NOT_FOUND__"
CONSTANT C_SPACES = " ~<HT>~<LF>~<CR>~<FF>"
CONSTANT C_DIGITS = "0123456789ABCDEF"
CONSTANT C_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
! A byte's offset in this is its code.
CONSTANT C_BYTES = &
  "~<00>~<01>~<02>~<03>~<04>~<05>~<06>~<07>~<08>~<09>~<0A>~<0B>~<0C>~<0D>~<0E>~<0F>" &
  "~<10>~<11>~<12>~<13>~<14>~<15>~<16>~<17>~<18>~<19>~<1A>~<1B>~<1C>~<1D>~<1E>~<1F>" &
  "~<20>~<21>~<22>~<23>~<24>~<25>~<26>~<27>~<28>~<29>~<2A>~<2B>~<2C>~<2D>~<2E>~<2F>" &
  "~<30>~<31>~<32>~<33>~<34>~<35>~<36>~<37>~<38>~<39>~<3A>~<3B>~<3C>~<3D>~<3E>~<3F>" &
  "~<40>~<41>~<42>~<43>~<44>~<45>~<46>~<47>~<48>~<49>~<4A>~<4B>~<4C>~<4D>~<4E>~<4F>" &
  "~<50>~<51>~<52>~<53>~<54>~<55>~<56>~<57>~<58>~<59>~<5A>~<5B>~<5C>~<5D>~<5E>~<5F>" &
  "~<60>~<61>~<62>~<63>~<64>~<65>~<66>~<67>~<68>~<69>~<6A>~<6B>~<6C>~<6D>~<6E>~<6F>" &
  "~<70>~<71>~<72>~<73>~<74>~<75>~<76>~<77>~<78>~<79>~<7A>~<7B>~<7C>~<7D>~<7E>~<7F>" &
  "~<80>~<81>~<82>~<83>~<84>~<85>~<86>~<87>~<88>~<89>~<8A>~<8B>~<8C>~<8D>~<8E>~<8F>" &
  "~<90>~<91>~<92>~<93>~<94>~<95>~<96>~<97>~<98>~<99>~<9A>~<9B>~<9C>~<9D>~<9E>~<9F>" &
  "~<A0>~<A1>~<A2>~<A3>~<A4>~<A5>~<A6>~<A7>~<A8>~<A9>~<AA>~<AB>~<AC>~<AD>~<AE>~<AF>" &
  "~<B0>~<B1>~<B2>~<B3>~<B4>~<B5>~<B6>~<B7>~<B8>~<B9>~<BA>~<BB>~<BC>~<BD>~<BE>~<BF>" &
  "~<C0>~<C1>~<C2>~<C3>~<C4>~<C5>~<C6>~<C7>~<C8>~<C9>~<CA>~<CB>~<CC>~<CD>~<CE>~<CF>" &
  "~<D0>~<D1>~<D2>~<D3>~<D4>~<D5>~<D6>~<D7>~<D8>~<D9>~<DA>~<DB>~<DC>~<DD>~<DE>~<DF>" &
  "~<E0>~<E1>~<E2>~<E3>~<E4>~<E5>~<E6>~<E7>~<E8>~<E9>~<EA>~<EB>~<EC>~<ED>~<EE>~<EF>" &
  "~<F0>~<F1>~<F2>~<F3>~<F4>~<F5>~<F6>~<F7>~<F8>~<F9>~<FA>~<FB>~<FC>~<FD>~<FE>~<0FF>"
CONSTANT C_ENTITIES = " " &
  "amp=38 lt=60 gt=62 quot=34 apos=39 AElig=198 Aacute=193 Acirc=194 Agrave=192 Aring=197 Atilde=195 Auml=196 " &
  "Ccedil=199 ETH=208 Eacute=201 Ecirc=202 Egrave=200 Euml=203 Iacute=205 Icirc=206 Igrave=204 Iuml=207 " &
  "Ntilde=209 Oacute=211 Ocirc=212 Ograve=210 Oslash=216 Otilde=213 Ouml=214 THORN=222 Uacute=218 Ucirc=219 " &
  "Ugrave=217 Uuml=220 Yacute=221 aacute=225 acirc=226 acute=180 aelig=230 agrave=224 aring=229 atilde=227 " &
  "auml=228 brvbar=166 ccedil=231 cedil=184 cent=162 copy=169 curren=164 deg=176 divide=247 eacute=233 ecirc=234 " &
  "egrave=232 eth=240 euml=235 frac12=189 frac14=188 frac34=190 iacute=237 icirc=238 iexcl=161 igrave=236 " &
  "iquest=191 iuml=239 laquo=171 macr=175 micro=181 middot=183 nbsp=160 not=172 ntilde=241 oacute=243 ocirc=244 " &
  "ograve=242 ordf=170 ordm=186 oslash=248 otilde=245 ouml=246 para=182 plusmn=177 pound=163 raquo=187 reg=174 " &
  "sect=167 shy=173 sup1=185 sup2=178 sup3=179 szlig=223 thorn=254 times=215 uacute=250 ucirc=251 ugrave=249 " &
  "uml=168 uuml=252 yacute=253 yen=165 yuml=255 ndash=8211 mdash=8212 lsquo=8216 rsquo=8217 ldquo=8220 rdquo=8221 " &
  "bull=8226 hellip=8230 euro=8364 trade=8482 OElig=338 oelig=339 Scaron=352 scaron=353 "

! Parameters
CHARACTER*65535 p_mark
CHARACTER*256 p_kind
CHARACTER*256 p_tag
INTEGER p_count
INTEGER p_number
INTEGER p_status

! Text: LS_TEXT.INC and LS_CODECS.INC
CHARACTER*65535 g_text
CHARACTER*65535 g_rest
CHARACTER*65535 g_left
CHARACTER*65535 g_out
CHARACTER*65535 g_after
CHARACTER*4096 g_until
CHARACTER*256 g_char
CHARACTER*256 g_other
CHARACTER*256 g_word
CHARACTER*256 g_digits
CHARACTER*256 g_doubt
INTEGER g_at
INTEGER g_skip
INTEGER g_size
INTEGER g_index
INTEGER g_last
INTEGER g_next
INTEGER g_code
INTEGER g_number
INTEGER g_high
INTEGER g_polls

! HTML: LS_HTML.INC
CHARACTER*65535 h_page
CHARACTER*65535 h_rest
CHARACTER*65535 h_start
CHARACTER*65535 h_attrs
CHARACTER*65535 h_inner
CHARACTER*65535 h_fields
CHARACTER*65535 h_options
CHARACTER*65535 h_chosen
CHARACTER*65535 h_value
CHARACTER*65535 f_attrs
CHARACTER*65535 f_inner
CHARACTER*65535 f_text
CHARACTER*4096 h_name
CHARACTER*4096 h_field
CHARACTER*4096 f_test
CHARACTER*4096 f_wanted
CHARACTER*256 h_open
CHARACTER*256 f_kind
CHARACTER*256 f_name
INTEGER h_ok
INTEGER h_depth
INTEGER h_multiple
INTEGER f_count
INTEGER f_level
INTEGER f_row
INTEGER f_result
INTEGER f_found
INTEGER f_takes_last
CHARACTER*65535 f_held_attrs
CHARACTER*65535 f_held_inner
CHARACTER*65535 f_scope [12]
CHARACTER*256 f_tag [12]
CHARACTER*1024 f_tests [12]

! JSON: LS_JSON.INC
CHARACTER*65535 j_node
CHARACTER*65535 j_value
CHARACTER*65535 j_list
CHARACTER*65535 j_item
CHARACTER*65535 j_match
CHARACTER*4096 j_key
CHARACTER*4096 j_wanted
INTEGER j_at
INTEGER j_from
INTEGER j_depth
INTEGER j_quoted
INTEGER j_list_at

! Requests: LS_HTTP.INC
CHARACTER*65535 g_url
CHARACTER*65535 g_target
CHARACTER*65535 g_body
CHARACTER*65535 g_page
CHARACTER*65535 g_head
CHARACTER*65535 g_headers
CHARACTER*65535 g_jar
CHARACTER*65535 c_rest
CHARACTER*65535 c_line
CHARACTER*65535 c_pair
CHARACTER*65535 c_sent
CHARACTER*65535 r_page
CHARACTER*65535 r_referrer
CHARACTER*4096 g_step
CHARACTER*4096 g_fail
CHARACTER*4096 g_name
CHARACTER*4096 g_file
CHARACTER*4096 c_path
CHARACTER*4096 c_key
CHARACTER*256 g_type
CHARACTER*256 g_host
CHARACTER*256 g_length
CHARACTER*256 c_domain
INTEGER g_status
CHARACTER*512 r_origin
CHARACTER*4096 r_basic
INTEGER r_count
INTEGER r_index
CHARACTER*8192 r_url [6]
INTEGER r_connection [6]
INTEGER r_expected [6]
INTEGER r_status [6]

! Data and made values: LS_MAKE.INC
CHARACTER*65535 d_cells
INTEGER d_round
INTEGER m_days
INTEGER m_ticks
INTEGER m_year
INTEGER m_month
INTEGER m_random (0 - 1000000)
