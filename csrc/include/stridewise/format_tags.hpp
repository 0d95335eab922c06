// The lists behind memory::format_tag. The values are oneDNN v3's.
#pragma once

// clang-format off

/// X(name, value). Letters are logical axes, outermost first. A capital is an axis in blocks. The blocks
/// end the name, the outermost first, each as its size and its axis.
#define STRIDEWISE_FORMAT_TAGS(X) \
  X(a, 2) X(ab, 3) X(abc, 4) X(abcd, 5) X(abcde, 6) X(abcdef, 7) X(abcdefg, 8) X(abcdefgh, 9) \
  X(abcdefghi, 10) X(abcdefghij, 11) X(abcdefghijk, 12) X(abcdefghijkl, 13) X(ba, 14) X(acb, 15) \
  X(bac, 16) X(bca, 17) X(cab, 18) X(cba, 19) X(abdc, 20) X(acbd, 21) X(acdb, 22) X(adbc, 23) X(adcb, 24) \
  X(bacd, 25) X(bcda, 26) X(cdab, 27) X(cdba, 28) X(dcab, 29) X(abced, 30) X(abdec, 31) X(acbde, 32) \
  X(acdeb, 33) X(adecb, 34) X(bacde, 35) X(bcdea, 36) X(cdeab, 37) X(cdeba, 38) X(decab, 39) \
  X(abcdfe, 40) X(abdefc, 41) X(abdfce, 42) X(acbdef, 43) X(adefcb, 44) X(defcab, 45) X(abcdegf, 46) \
  X(abcdefhg, 47) X(abcdefgih, 48) X(abcdefghji, 49) X(abcdefghikj, 50) X(abcdefghijlk, 51) X(bcad, 835) \
  X(cabd, 836) X(dabc, 837) X(aBc16b, 56) X(aBc8b, 69) X(aBcd16b, 78) X(aBcd8b, 102) X(aBcde16b, 121) \
  X(aBcde8b, 142) STRIDEWISE_OTHER_BLOCKED_TAGS(X)

#define STRIDEWISE_OTHER_BLOCKED_TAGS(X) \
  X(Abc16a, 52) X(ABc16a16b, 53) X(ABc4a4b, 55) X(ABc16b16a, 57) X(Abc4a, 58) X(aBc32b, 59) X(aBc4b, 60) \
  X(ABc4b16a4b, 61) X(ABc2b8a4b, 62) X(ABc16b16a4b, 63) X(ABc16b16a2b, 64) X(ABc4b4a, 65) \
  X(ABc8a16b2a, 66) X(ABc8a8b, 67) X(ABc8b16a2b, 70) X(BAc8a16b2a, 71) X(ABc8b8a, 72) X(Abcd16a, 73) \
  X(Abcd8a, 74) X(ABcd16a16b, 75) X(ABcd16b16a, 79) X(aBCd16b16c, 80) X(aBCd16c16b, 81) X(Abcd4a, 82) \
  X(aBcd32b, 83) X(aBcd4b, 84) X(ABcd4b16a4b, 85) X(ABcd16b16a4b, 86) X(ABcd16b16a2b, 87) X(ABcd4b4a, 88) \
  X(ABcd4a4b, 89) X(aBCd4c16b4c, 92) X(aBCd2c8b4c, 93) X(aBCd16c16b4c, 94) X(aBCd16c16b2c, 95) \
  X(aBCd4c4b, 96) X(aBCd4b4c, 97) X(ABcd8a16b2a, 98) X(ABcd2b8a4b, 99) X(ABcd8a8b, 100) \
  X(ABcd8b16a2b, 104) X(aBCd8b16c2b, 105) X(BAcd8a16b2a, 106) X(ABcd8b8a, 107) X(aBCd8b8c, 108) \
  X(aBCd8c16b2c, 110) X(ABcde8a16b2a, 111) X(aCBd8b16c2b, 112) X(aBCd8c8b, 113) X(Abcde16a, 114) \
  X(ABcde16a16b, 116) X(BAcde8a16b2a, 117) X(ABcde4b16a4b, 119) X(ABcde2b8a4b, 120) X(ABcde16b16a, 122) \
  X(aBCde16b16c, 123) X(aBCde16c16b, 124) X(aBCde2c8b4c, 125) X(Abcde4a, 126) X(aBcde32b, 127) \
  X(aBcde4b, 128) X(ABcde4b4a, 129) X(ABcde4a4b, 130) X(aBCde4b4c, 131) X(aBCde4c16b4c, 134) \
  X(aBCde16c16b4c, 135) X(aBCde16c16b2c, 136) X(aBCde4c4b, 137) X(Abcde8a, 138) X(ABcde8a8b, 139) \
  X(BAcde16b16a, 141) X(ABcde8b16a2b, 143) X(aBCde8b16c2b, 144) X(aCBde8b16c2b, 146) X(ABcde8b8a, 147) \
  X(aBCde8b8c, 149) X(aBCde8c16b2c, 161) X(aBCde8c8b, 162) X(aBcdef16b, 164) X(aBCdef16b16c, 165) \
  X(aBCdef16c16b, 166) X(aBCdef4c16b4c, 167) X(aBCdef2c8b4c, 168) X(aBcdef4b, 171) X(aBCdef4c4b, 172) \
  X(aBCdef4b4c, 173) X(aBCdef8b8c, 176) X(aBCdef8c16b2c, 178) X(aBCdef8b16c2b, 180) X(aCBdef8b16c2b, 181) \
  X(aBCdef8c8b, 182) X(aBdc16b, 183) X(aBdc4b, 186) X(aBdc8b, 187) X(aBdec16b, 188) X(aBdec4b, 192) \
  X(aBdec8b, 193) X(aBdefc16b, 194) X(aCBdef16c16b, 196) X(aBdefc4b, 197) X(aBdefc8b, 198) \
  X(Abcdef16a, 199) X(Acb16a, 202) X(Acb4a, 205) X(Acb8a, 206) X(aCBd16b16c, 207) X(aCBd16c16b, 208) \
  X(aCBde16b16c, 209) X(aCBde16c16b, 210) X(Acdb16a, 211) X(Acdb4a, 215) X(Acdb8a, 216) X(Acdeb16a, 217) \
  X(Acdeb4a, 219) X(Acdeb8a, 220) X(BAc16a16b, 222) X(BAc16b16a, 223) X(BAcd16a16b, 224) \
  X(BAcd16b16a, 225) X(BAcde16a16b, 229) X(aCBdef16b16c, 230) X(ABcde16b16a4b, 255) X(ABcde16b16a2b, 256) \
  X(aBCdef16c16b4c, 261) X(aBCdef16c16b2c, 262)

/// X(alias, name), for data tensors and then for weights.
#define STRIDEWISE_FORMAT_TAG_ALIASES(X) \
  X(x, a) X(nc, ab) X(cn, ba) X(ncw, abc) X(nwc, acb) X(nchw, abcd) X(nhwc, acdb) X(chwn, bcda) \
  X(ncdhw, abcde) X(ndhwc, acdeb) X(nCw8c, aBc8b) X(nChw8c, aBcd8b) X(nCdhw8c, aBcde8b) X(nCw16c, aBc16b) \
  X(nChw16c, aBcd16b) X(nCdhw16c, aBcde16b) X(oi, ab) X(io, ba) X(oiw, abc) X(owi, acb) X(wio, cba) \
  X(woi, cab) X(iwo, bca) X(oihw, abcd) X(hwio, cdba) X(hwoi, cdab) X(ohwi, acdb) X(ihwo, bcda) \
  X(iohw, bacd) X(oidhw, abcde) X(dhwio, cdeba) X(dhwoi, cdeab) X(odhwi, acdeb) X(iodhw, bacde) \
  X(idhwo, bcdea) X(goiw, abcd) X(gowi, abdc) X(gwio, adcb) X(wigo, dcab) X(goihw, abcde) X(gohwi, abdec) \
  X(ghwio, adecb) X(hwigo, decab) X(giohw, acbde) X(goidhw, abcdef) X(giodhw, acbdef) X(godhwi, abdefc) \
  X(gdhwio, adefcb) X(dhwigo, defcab) \
  X(nCdhw32c, aBcde32b) X(nCdhw4c, aBcde4b) X(nChw32c, aBcd32b) X(nChw4c, aBcd4b) X(nCw32c, aBc32b) \
  X(nCw4c, aBc4b) X(NCw16n16c, ABc16a16b) X(NCdhw16n16c, ABcde16a16b) X(NChw16n16c, ABcd16a16b) \
  X(IOw16o16i, BAc16a16b) X(IOw16i16o, BAc16b16a) X(OIw16i16o, ABc16b16a) X(OIw16o16i, ABc16a16b) \
  X(Oiw16o, Abc16a) X(OIw4i16o4i, ABc4b16a4b) X(OIw2i8o4i, ABc2b8a4b) X(OIw16i16o4i, ABc16b16a4b) \
  X(OIw16i16o2i, ABc16b16a2b) X(OIw4i4o, ABc4b4a) X(OIw4o4i, ABc4a4b) X(Oiw4o, Abc4a) \
  X(OIw8i16o2i, ABc8b16a2b) X(OIw8i8o, ABc8b8a) X(OIw8o16i2o, ABc8a16b2a) X(IOw8o16i2o, BAc8a16b2a) \
  X(OIw8o8i, ABc8a8b) X(Owi16o, Acb16a) X(Owi4o, Acb4a) X(Owi8o, Acb8a) X(IOhw16i16o, BAcd16b16a) \
  X(IOhw16o16i, BAcd16a16b) X(Ohwi16o, Acdb16a) X(Ohwi4o, Acdb4a) X(Ohwi8o, Acdb8a) \
  X(OIhw16i16o, ABcd16b16a) X(OIhw16o16i, ABcd16a16b) X(Oihw16o, Abcd16a) X(OIhw4i16o4i, ABcd4b16a4b) \
  X(OIhw16i16o4i, ABcd16b16a4b) X(OIhw16i16o2i, ABcd16b16a2b) X(OIhw4i4o, ABcd4b4a) X(OIhw4o4i, ABcd4a4b) \
  X(Oihw4o, Abcd4a) X(OIhw8i16o2i, ABcd8b16a2b) X(OIhw8i8o, ABcd8b8a) X(OIhw8o16i2o, ABcd8a16b2a) \
  X(OIhw2i8o4i, ABcd2b8a4b) X(IOhw8o16i2o, BAcd8a16b2a) X(OIhw8o8i, ABcd8a8b) X(Odhwi16o, Acdeb16a) \
  X(Odhwi4o, Acdeb4a) X(Odhwi8o, Acdeb8a) X(OIdhw16i16o, ABcde16b16a) X(OIdhw16o16i, ABcde16a16b) \
  X(Oidhw16o, Abcde16a) X(OIdhw4i4o, ABcde4b4a) X(OIdhw4o4i, ABcde4a4b) X(Oidhw4o, Abcde4a) \
  X(OIdhw8i16o2i, ABcde8b16a2b) X(OIdhw8i8o, ABcde8b8a) X(OIdhw8o16i2o, ABcde8a16b2a) \
  X(IOdhw8o16i2o, BAcde8a16b2a) X(OIdhw4i16o4i, ABcde4b16a4b) X(OIdhw16i16o4i, ABcde16b16a4b) \
  X(OIdhw16i16o2i, ABcde16b16a2b) X(OIdhw2i8o4i, ABcde2b8a4b) X(OIdhw8o8i, ABcde8a8b) \
  X(IOdhw16i16o, BAcde16b16a) X(IOdhw16o16i, BAcde16a16b) X(Goiw16g, Abcd16a) X(Goiw8g, Abcd8a) \
  X(Goiw4g, Abcd4a) X(gIOw16o16i, aCBd16b16c) X(gIOw16i16o, aCBd16c16b) X(gOIw16i16o, aBCd16c16b) \
  X(gOIw16o16i, aBCd16b16c) X(gOiw16o, aBcd16b) X(gOIw4i16o4i, aBCd4c16b4c) X(gOIw2i8o4i, aBCd2c8b4c) \
  X(gOIw16i16o4i, aBCd16c16b4c) X(gOIw16i16o2i, aBCd16c16b2c) X(gOIw4i4o, aBCd4c4b) X(gOIw4o4i, aBCd4b4c) \
  X(gOiw4o, aBcd4b) X(gOIw8i16o2i, aBCd8c16b2c) X(gOIw8i8o, aBCd8c8b) X(gOIw8o16i2o, aBCd8b16c2b) \
  X(gIOw8o16i2o, aCBd8b16c2b) X(gOIw8o8i, aBCd8b8c) X(gOwi16o, aBdc16b) X(gOwi4o, aBdc4b) \
  X(gOwi8o, aBdc8b) X(gIOhw16i16o, aCBde16c16b) X(gIOhw16o16i, aCBde16b16c) X(gOhwi16o, aBdec16b) \
  X(gOhwi4o, aBdec4b) X(gOhwi8o, aBdec8b) X(Goihw16g, Abcde16a) X(gOIhw16i16o, aBCde16c16b) \
  X(gOIhw16o16i, aBCde16b16c) X(gOihw16o, aBcde16b) X(gOIhw2i8o4i, aBCde2c8b4c) \
  X(gOIhw4i16o4i, aBCde4c16b4c) X(gOIhw16i16o4i, aBCde16c16b4c) X(gOIhw16i16o2i, aBCde16c16b2c) \
  X(gOIhw4i4o, aBCde4c4b) X(gOIhw4o4i, aBCde4b4c) X(gOihw4o, aBcde4b) X(Goihw8g, Abcde8a) \
  X(Goihw4g, Abcde4a) X(gOIhw8i16o2i, aBCde8c16b2c) X(gOIhw8i8o, aBCde8c8b) X(gOIhw8o16i2o, aBCde8b16c2b) \
  X(gIOhw8o16i2o, aCBde8b16c2b) X(gOIhw8o8i, aBCde8b8c) X(gIOdhw16i16o, aCBdef16c16b) \
  X(gIOdhw16o16i, aCBdef16b16c) X(gOdhwi16o, aBdefc16b) X(gOdhwi4o, aBdefc4b) X(gOdhwi8o, aBdefc8b) \
  X(gOIdhw16i16o, aBCdef16c16b) X(gOIdhw4i16o4i, aBCdef4c16b4c) X(gOIdhw16i16o4i, aBCdef16c16b4c) \
  X(gOIdhw2i8o4i, aBCdef2c8b4c) X(gOIdhw16i16o2i, aBCdef16c16b2c) X(gOIdhw16o16i, aBCdef16b16c) \
  X(gOidhw16o, aBcdef16b) X(gOIdhw4i4o, aBCdef4c4b) X(gOIdhw4o4i, aBCdef4b4c) X(gOidhw4o, aBcdef4b) \
  X(gOIdhw8i16o2i, aBCdef8c16b2c) X(gOIdhw8i8o, aBCdef8c8b) X(gOIdhw8o16i2o, aBCdef8b16c2b) \
  X(gIOdhw8o16i2o, aCBdef8b16c2b) X(gOIdhw8o8i, aBCdef8b8c) X(Goidhw16g, Abcdef16a)

// clang-format on
