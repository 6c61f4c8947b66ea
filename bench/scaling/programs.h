/* Programs of any size. Given that size as an int32 scalar, each computes it again the long way. */
#pragma once

#include <stdio.h>

#define VOCABULARY_FILE "words.txt"

/* A chain of that many ops, as MLIR and as a binary GraphDef. */
void write_chain(FILE *file, size_t size);
void write_graph_chain(FILE *file, size_t size);

/* A chain that folds to one constant. */
void write_constants(FILE *file, size_t size);

/* That many ops read the input, and one op adds them all. In the second, each is a product. */
void write_fan(FILE *file, size_t size);
void write_streams(FILE *file, size_t size);

/* A request reads them all, and writes every other one. */
void write_variables(FILE *file, size_t size);

/* They all call one function. */
void write_signatures(FILE *file, size_t size);

/* Each conditional is in a branch of the last. */
void write_nesting(FILE *file, size_t size);

/* A row of loops of one turn, which share their functions. */
void write_loops(FILE *file, size_t size);

/* A row of conditionals, each with two functions of its own. */
void write_branches(FILE *file, size_t size);

/* Each function calls the next. */
void write_functions(FILE *file, size_t size);

/* Also writes VOCABULARY_FILE, in the current folder. */
void write_vocabulary(FILE *file, size_t size);

void write_loop(FILE *file, size_t size);

/* Two ops, whatever the size. */
void write_echo(FILE *file, size_t size);
