/* Numbers, base64 and raw bytes from strings. */
#include <math.h>

#include "support/op_test.h"

#define TEXT(text) STRINGS(SCALAR, text)
#define AS(dtype) ATTRS(DTYPE_ATTR("out_type", dtype))

START_TEST(numbers_are_read_up_to_their_limits) {
  ASSERT_TENSOR(RUN("StringToNumber", INPUTS(STRINGS(DIMS(4), " 1.5\n", "-.5e1", "0x10", "1e99"))),
                F32(DIMS(4), 1.5F, -5, 16, INFINITY));
  ASSERT_TENSOR(RUN("StringToNumber", INPUTS(STRINGS(DIMS(2), "-9223372036854775808", "007")),
                    AS(TFRT_INT64)),
                I64(DIMS(2), INT64_MIN, 7));
  const char *bad[] = {"", " ", "-", "1.0", "1 2", "2147483648", "-2147483649"};
  for (size_t i = 0; i < TFRT_COUNT_OF(bad); i++) {
    ASSERT_FAILS(TRY_RUN("StringToNumber", INPUTS(TEXT(bad[i])), AS(TFRT_INT32)),
                 TFRT_INVALID_ARGUMENT, "not a number of type int32");
  }
  ASSERT_FAILS(TRY_RUN("StringToNumber", INPUTS(TEXT("1,5"))), TFRT_INVALID_ARGUMENT, "'1,5'");
}
END_TEST

START_TEST(base64_is_web_safe_and_padding_is_optional) {
  tfrt_tensor *raw = STRINGS(DIMS(4), "", "f", "fo", "\xfb\xff\xfe");
  tfrt_tensor *bare = STRINGS(DIMS(4), "", "Zg", "Zm8", "-__-"),
              *padded = STRINGS(DIMS(4), "", "Zg==", "Zm8=", "-__-");
  ASSERT_TENSOR(RUN("EncodeBase64", INPUTS(raw)), bare);
  ASSERT_TENSOR(RUN("EncodeBase64", INPUTS(raw), ATTRS(BOOL_ATTR("pad", true))), padded);
  ASSERT_TENSOR(RUN("DecodeBase64", INPUTS(bare)), raw);
  ASSERT_TENSOR(RUN("DecodeBase64", INPUTS(padded)), raw);
  ASSERT_FAILS(TRY_RUN("DecodeBase64", INPUTS(TEXT("ab+/"))), TFRT_INVALID_ARGUMENT, "web-safe");
  ASSERT_FAILS(TRY_RUN("DecodeBase64", INPUTS(TEXT("abcde"))), TFRT_INVALID_ARGUMENT, "length 5");
}
END_TEST

START_TEST(raw_bytes_come_in_either_order) {
  tfrt_tensor *rows = STRINGS(DIMS(2), "\1\2\3\4", "\5\6");
  ASSERT_TENSOR(RUN("DecodeRaw", INPUTS(TEXT("\1\2\3\4")), AS(TFRT_INT32)),
                I32(DIMS(1), 0x04030201));
  ASSERT_TENSOR(RUN("DecodePaddedRaw", INPUTS(rows, I32(SCALAR, 4)),
                    ATTRS(DTYPE_ATTR("out_type", TFRT_INT32), BOOL_ATTR("little_endian", false))),
                I32(DIMS(2, 1), 0x01020304, 0x05060000));
  ASSERT_TENSOR(RUN("DecodePaddedRaw", INPUTS(rows, I32(SCALAR, 3)), AS(TFRT_UINT8)),
                U8(DIMS(2, 3), 1, 2, 3, 5, 6, 0));
  ASSERT_FAILS(TRY_RUN("DecodeRaw", INPUTS(rows), AS(TFRT_UINT8)), TFRT_INVALID_ARGUMENT,
               "one size");
  ASSERT_FAILS(TRY_RUN("DecodeRaw", INPUTS(TEXT("abc")), AS(TFRT_INT16)), TFRT_INVALID_ARGUMENT,
               "3 bytes");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, numbers_are_read_up_to_their_limits);
  tcase_add_test(tests, base64_is_web_safe_and_padding_is_optional);
  tcase_add_test(tests, raw_bytes_come_in_either_order);
}
