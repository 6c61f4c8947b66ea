/* Finds where requests end by their brackets, so that a broken one does not swallow the next. */
#include "request_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16, MAX_REQUEST_SIZE = 1 << 30 };

tfrt_status request_reader_init(request_reader *reader, const char *path) {
  bool is_stdin = strcmp(path, "-") == 0;
  *reader = (request_reader){
      .name = is_stdin ? "standard input" : path,
      .descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC),
      .line = 1,
  };
  struct stat file;
  if (reader->descriptor < 0 || fstat(reader->descriptor, &file) != 0) {
    return INVALID("cannot open '%s': %s", reader->name, strerror(errno));
  }
  if (S_ISREG(file.st_mode)) reader->file_size = (size_t)file.st_size;
  buffer_append(&reader->bytes, "", 0);
  return NULL;
}

void request_reader_deinit(request_reader *reader) {
  if (reader->descriptor != STDIN_FILENO) close(reader->descriptor);
  free(reader->bytes.data);
}

bool request_reader_finished(const request_reader *reader) {
  return reader->ended && reader->start == reader->bytes.size;
}

double request_reader_fraction(const request_reader *reader) {
  if (reader->file_size < reader->bytes_read || !reader->file_size) return -1;
  size_t unused = reader->bytes.size - reader->start;
  return (double)(reader->bytes_read - unused) / (double)reader->file_size;
}

static tfrt_status read_more(request_reader *reader) {
  buffer *bytes = &reader->bytes;
  if (reader->start) {
    bytes->size -= reader->start;
    memmove(bytes->data, bytes->data + reader->start, bytes->size);
    reader->scanned -= reader->start;
    reader->searched -= reader->start;
    reader->start = 0;
  }
  if (bytes->size > MAX_REQUEST_SIZE) {
    return INVALID("%s, line %zu: a request may take at most 1 GiB", reader->name, reader->line);
  }
  char *room = buffer_reserve(bytes, READ_SIZE);
  ssize_t count = TEMP_FAILURE_RETRY(read(reader->descriptor, room, READ_SIZE));
  if (count < 0) return INVALID("cannot read '%s': %s", reader->name, strerror(errno));
  room[count] = '\0';
  if (!reader->bytes_read && memchr(room, '\0', count < 4 ? (size_t)count : 4)) {
    return INVALID("'%s' is UTF-16 or binary, and requests are UTF-8: save it as UTF-8",
                   reader->name);
  }
  reader->ended = count == 0;
  reader->bytes_read += (size_t)count;
  bytes->size += (size_t)count;
  return NULL;
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Skips white space within a line, and byte order marks, which joined files have anywhere. */
static const char *skip_blanks(const char *at) {
  for (;; at += 3) {
    at += strspn(at, " \t\r");
    if (!starts_with(at, "\xEF\xBB\xBF")) return at;
  }
}

/* Whether `line` starts a request, though the one before is still open: then that was cut short. */
static bool interrupts(const request_reader *reader, const char *line) {
  if (line[0] != '{') return false;
  if (!strchr("[,:", reader->last_mark)) return true;
  const char *key = line + 1 + strspn(line + 1, " \t");
  if (starts_with(key, "\"inputs\"")) {
    /* Unless this is an unindented row, of a model whose input has that name. */
    const char *open = reader->bytes.data + reader->start;
    return reader->depth != 2 || !memmem(open, (size_t)(line - open), "\"instances\"", 11);
  }
  return starts_with(key, "\"signature_name\"") || starts_with(key, "\"instances\"") ||
         starts_with(key, "\"args\"") || starts_with(key, "\"fetch\"");
}

/* Follows the brackets up to `end`, and returns where the request's part of the line stops. */
static const char *scan_line(request_reader *reader, const char *at, const char *end) {
  for (; at < end; at++) {
    char c = *at;
    if (c == '"') {
      for (at++; at < end && *at != '"'; at++) at += *at == '\\';
      if (at >= end) { /* No string spans lines, so a request of one line ends here. */
        if (reader->line == reader->start_line) reader->depth = 0;
        return end;
      }
    } else if (c == '{' || c == '[') {
      reader->depth++;
    } else if ((c == '}' || c == ']') && reader->depth && --reader->depth == 0) {
      const char *next = skip_blanks(at + 1);
      return next < end && *next == '{' ? at + 1 : end;
    }
    if ((unsigned char)c > ' ') reader->last_mark = c;
  }
  return end;
}

static void hand_out(request_reader *reader, request_text *out_text) {
  *out_text = (request_text){reader->bytes.data + reader->start, reader->scanned - reader->start,
                             reader->start_line};
  reader->start = reader->scanned;
  reader->depth = 0;
}

/* Takes in the line that stops at `end`, and hands out a request if that completes one. */
static void take_line(request_reader *reader, const char *end, request_text *out_text) {
  const char *data = reader->bytes.data, *at = data + reader->scanned;
  if (!reader->depth) {
    at = skip_blanks(at);
    reader->start = (size_t)(at - data);
    reader->start_line = reader->line;
  } else if (interrupts(reader, at)) {
    hand_out(reader, out_text);
    return;
  }
  bool is_blank = !reader->depth && (at == end || *at == '\n');
  /* Only an object, or a bracket alone, may go on over further lines. */
  bool may_continue = reader->depth || *at == '{' || (*at == '[' && *skip_blanks(at + 1) == '\n');
  const char *stop = may_continue ? scan_line(reader, at, end) : end;
  reader->scanned = (size_t)(stop - data);
  if (stop == end) {
    reader->searched = reader->scanned;
    reader->line++;
  }
  if (is_blank) {
    reader->start = reader->scanned;
  } else if (!reader->depth) {
    hand_out(reader, out_text);
  }
}

tfrt_status request_reader_next(request_reader *reader, bool may_wait, request_text *out_text) {
  *out_text = (request_text){0};
  while (!out_text->data && !request_reader_finished(reader)) {
    const char *data = reader->bytes.data;
    size_t size = reader->bytes.size;
    const char *newline = memchr(data + reader->searched, '\n', size - reader->searched);
    reader->searched = newline ? (size_t)(newline - data) : size;
    if (newline) {
      take_line(reader, newline + 1, out_text);
    } else if (!reader->ended) {
      struct pollfd input = {reader->descriptor, POLLIN};
      if (!may_wait && poll(&input, 1, 0) <= 0) break;
      TRY(read_more(reader));
    } else if (reader->scanned < size) {
      take_line(reader, data + size, out_text);
    } else {
      hand_out(reader, out_text);
    }
  }
  return NULL;
}
