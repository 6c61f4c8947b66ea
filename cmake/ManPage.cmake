# usage: cmake -DTOOL=PROGRAM [-DEMULATOR=COMMAND] -DPAGE=FILE -P ManPage.cmake
# Writes the man page from what the tool's --help prints.

# Sets `text` to what the tool prints, with nothing in it that roff would take for markup.
function(ask)
  execute_process(COMMAND ${EMULATOR} ${TOOL} ${ARGN} OUTPUT_VARIABLE text
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

# Appends `text` to the page. Its indented lines are flags, with or without a value, or commands.
function(append_help)
  string(REGEX REPLACE "\n  (\\\\-[^ ]+) ([^ ]+) +" "\n.TP\n\\\\fB\\1\\\\fR \\\\fI\\2\\\\fR\n"
         text "${text}")
  string(REGEX REPLACE "\n  ([^ ]+) +" "\n.TP\n.B \\1\n" text "${text}")
  string(REGEX REPLACE "^Usage: ([^\n]+)" "\\\\fB\\1\\\\fR" text "${text}")
  string(REPLACE "\n\n.TP" "\n.TP" text "${text}")
  string(REPLACE "\n\n" "\n.PP\n" text "${text}")
  file(APPEND ${PAGE} "${text}\n")
endfunction()

ask(--version)
file(WRITE ${PAGE} ".TH TFRT\\-FALLBACK 1 \"\" \"${text}\"\n"
     ".SH NAME\ntfrt\\-fallback \\- run TensorFlow programs\n.SH SYNOPSIS\n")

ask(--help)
string(REGEX MATCHALL "\n  [a-z][^ ]*" commands "${text}")
string(REGEX REPLACE "^(Usage: [^\n]+)\n\n" "\\1\n.SH DESCRIPTION\n" text "${text}")
append_help()

file(APPEND ${PAGE} ".SH COMMANDS\n")
foreach(command ${commands})
  string(STRIP "${command}" command)
  file(APPEND ${PAGE} ".SS ${command}\n")
  string(REPLACE "\\-" "-" command "${command}")
  ask(${command} --help)
  append_help()
endforeach()
