/* The tags' usual names. This is the end of format_tag_t, whose numbers differ between the two prefixes. */
SW_(x) = SW_(a),
    SW_(nc) = SW_(ab), SW_(cn) = SW_(ba), SW_(ncw) = SW_(abc), SW_(nwc) = SW_(acb), SW_(nchw) = SW_(abcd),
    SW_(nhwc) = SW_(acdb), SW_(chwn) = SW_(bcda), SW_(ncdhw) = SW_(abcde), SW_(ndhwc) = SW_(acdeb),
    SW_(nCw8c) = SW_(aBc8b), SW_(nChw8c) = SW_(aBcd8b), SW_(nCdhw8c) = SW_(aBcde8b),
    SW_(nCw16c) = SW_(aBc16b), SW_(nChw16c) = SW_(aBcd16b), SW_(nCdhw16c) = SW_(aBcde16b), SW_(oi) = SW_(ab),
    SW_(io) = SW_(ba), SW_(oiw) = SW_(abc), SW_(owi) = SW_(acb), SW_(wio) = SW_(cba), SW_(iwo) = SW_(bca),
    SW_(oihw) = SW_(abcd), SW_(hwio) = SW_(cdba), SW_(ohwi) = SW_(acdb), SW_(ihwo) = SW_(bcda),
    SW_(iohw) = SW_(bacd), SW_(oidhw) = SW_(abcde), SW_(dhwio) = SW_(cdeba), SW_(odhwi) = SW_(acdeb),
    SW_(idhwo) = SW_(bcdea), SW_(goiw) = SW_(abcd), SW_(goihw) = SW_(abcde), SW_(gohwi) = SW_(abdec),
    SW_(hwigo) = SW_(decab), SW_(giohw) = SW_(acbde), SW_(goidhw) = SW_(abcdef)
