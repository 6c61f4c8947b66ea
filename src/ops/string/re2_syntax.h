/* TensorFlow's regular expressions are RE2's, and PCRE2 runs them. */
#pragma once

#include "base/text.h"

/* Appends a PCRE2 pattern that means the same, with a callout after each repetition. Fails for what
 * only PCRE2 has, such as back-references and look-around; other faults are left for PCRE2 to find.
 */
tfrt_status tfrt_translate_re2(tfrt_bytes pattern, tfrt_text *out_text);
