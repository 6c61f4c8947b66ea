/* clang-format off */
/* The custom forms of ops. One format tells both how to read an op and how to print it.
 *
 * A space is printed, and any space is read. Words and punctuation stand for themselves, but for:
 *
 *   %         an operand
 *   *         all further operands, separated by commas
 *   +         each further operand, after a comma
 *   $name:K   an attribute. K is `a` for any, `i` an integer, `s` a string, `@` a symbol, `u` a flag
 *             without text, `d` dimensions in square brackets, `n` a number of the op's suffix type
 *   &         a dict of the other attributes, if any; `~a` puts `attributes` before it
 *   ~d  ~D    a dict of "op_attrs"; and one of "op_func_attrs" after it
 *   ~f  ~p    `(operands) -> results`; with the results always in brackets
 *   ~t        the type T of `results`, or else as `~f`
 *   ~o  ~O    `: operands`, if there are any; which are also the results
 *   ~r        the results' types
 *   ~v        nothing: the result has its attribute's type
 *   ~n        `: N`, if there are any results beyond those before `*` in `results`
 *   ~s        a region whose arguments take the names of the operands
 *   ~,        a comma that may be there
 *   {...}     optional: read if its first token is there, and printed if its subject is
 *
 * The operands whose types are written are those of the last `*` or `+`, or else all. */
/* clang-format on */
#pragma once

#include "ir/ir.h"

enum { TFRT_MOST_COUNTED_RESULTS = 1 << 14 }; /* The largest N in `: N`. */

typedef struct {
  const char *name; /* If it ends in a dot, a scalar type follows: the suffix. */
  const char *format;
  /* A letter for each result whose type is not written: see tfrt_form_result. */
  const char *results;
} tfrt_form;

/* NULL if the op has no format. */
const tfrt_form *tfrt_form_find(const char *op_name);

/* The dtype that ends an op's name, or TFRT_NO_DTYPE. */
tfrt_dtype tfrt_form_suffix(const char *op_name);

/* The type for a letter of `results`. `written` is T. */
tfrt_type tfrt_form_result(char letter, const char *op_name, tfrt_type written);

/* The word or the punctuation mark at `format`. */
tfrt_bytes tfrt_form_token(const char *format);

/* The name in "$name:K". K is one past its end. */
tfrt_bytes tfrt_form_attr_name(const char *format);
