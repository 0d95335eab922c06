// The lists behind memory::format_tag. The values are oneDNN v3's.
#pragma once

// clang-format off

/// X(name, value). Letters are logical axes, outermost first. A capital B is the channel axis in blocks,
/// whose size ends the name.
#define STRIDEWISE_FORMAT_TAGS(X) \
  X(a, 2) X(ab, 3) X(abc, 4) X(abcd, 5) X(abcde, 6) X(abcdef, 7) X(abcdefg, 8) X(abcdefgh, 9) \
  X(abcdefghi, 10) X(abcdefghij, 11) X(abcdefghijk, 12) X(abcdefghijkl, 13) X(ba, 14) X(acb, 15) \
  X(bac, 16) X(bca, 17) X(cab, 18) X(cba, 19) X(abdc, 20) X(acbd, 21) X(acdb, 22) X(adbc, 23) X(adcb, 24) \
  X(bacd, 25) X(bcda, 26) X(cdab, 27) X(cdba, 28) X(dcab, 29) X(abced, 30) X(abdec, 31) X(acbde, 32) \
  X(acdeb, 33) X(adecb, 34) X(bacde, 35) X(bcdea, 36) X(cdeab, 37) X(cdeba, 38) X(decab, 39) \
  X(abcdfe, 40) X(abdefc, 41) X(abdfce, 42) X(acbdef, 43) X(adefcb, 44) X(defcab, 45) X(abcdegf, 46) \
  X(abcdefhg, 47) X(abcdefgih, 48) X(abcdefghji, 49) X(abcdefghikj, 50) X(abcdefghijlk, 51) X(bcad, 835) \
  X(cabd, 836) X(dabc, 837) X(aBc16b, 56) X(aBc8b, 69) X(aBcd16b, 78) X(aBcd8b, 102) X(aBcde16b, 121) \
  X(aBcde8b, 142)

/// X(alias, name), for data tensors and then for weights.
#define STRIDEWISE_FORMAT_TAG_ALIASES(X) \
  X(x, a) X(nc, ab) X(cn, ba) X(ncw, abc) X(nwc, acb) X(nchw, abcd) X(nhwc, acdb) X(chwn, bcda) \
  X(ncdhw, abcde) X(ndhwc, acdeb) X(nCw8c, aBc8b) X(nChw8c, aBcd8b) X(nCdhw8c, aBcde8b) X(nCw16c, aBc16b) \
  X(nChw16c, aBcd16b) X(nCdhw16c, aBcde16b) X(oi, ab) X(io, ba) X(oiw, abc) X(owi, acb) X(wio, cba) \
  X(woi, cab) X(iwo, bca) X(oihw, abcd) X(hwio, cdba) X(hwoi, cdab) X(ohwi, acdb) X(ihwo, bcda) \
  X(iohw, bacd) X(oidhw, abcde) X(dhwio, cdeba) X(dhwoi, cdeab) X(odhwi, acdeb) X(iodhw, bacde) \
  X(idhwo, bcdea) X(goiw, abcd) X(gowi, abdc) X(gwio, adcb) X(wigo, dcab) X(goihw, abcde) X(gohwi, abdec) \
  X(ghwio, adecb) X(hwigo, decab) X(giohw, acbde) X(goidhw, abcdef) X(giodhw, acbdef) X(godhwi, abdefc) \
  X(gdhwio, adefcb) X(dhwigo, defcab)

// clang-format on
