# Turns help texts into roff. A line "== NAME" comes before each subcommand's.
# A paragraph that several subcommands share is printed once, near the end.

function escaped(text) {
  gsub(/\\/, "\\\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/'/, "\\(aq", text)
  while (match(text, /`[^`]*`/)) {
    text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fP" \
           substr(text, RSTART + RLENGTH)
  }
  return "\\&" text
}

function render(paragraph,    lines, count, i, line, term, example) {
  count = split(paragraph, lines, "\n") - 1
  example = lines[1] == "Examples:" || lines[1] ~ /^ /
  print example ? ".PP\n.EX" : ".PP"
  for (i = 1; i <= count; i++) {
    line = lines[i]
    if (!example && sub(/^  /, "", line) && match(line, /  +/)) {
      term = substr(line, 1, RSTART - 1)
      line = substr(line, RSTART + RLENGTH)
      print ".TP\n.B " escaped(term)
    }
    print escaped(line)
  }
  if (example) print ".EE"
}

function end_paragraph() {
  if (paragraph != "") {
    paragraphs[++total] = paragraph
    owner[total] = subcommand
    users[paragraph] = users[paragraph] (uses[paragraph]++ ? ", " : "") subcommand
  }
  paragraph = ""
}

NR == 1 { summary = $0; sub(/\.$/, "", summary); next }
/^== / { end_paragraph(); subcommand = $2; next }
/^$/ { end_paragraph(); next }
{ paragraph = paragraph $0 "\n" }

END {
  end_paragraph()
  print ".TH HUSTINGS 1 \"\" \"" version "\"\n.ad l\n.nh\n.nr HY 0"
  print ".SH NAME\nhustings \\- " summary "\n.SH SYNOPSIS"
  for (n = 1; n <= total; n++) {
    if (owner[n] != owner[n - 1]) print ".SH " escaped("HUSTINGS " toupper(owner[n]))
    if (uses[paragraphs[n]] == 1) render(paragraphs[n])
  }
  print ".SH COMMON OPTIONS"
  for (n = 1; n <= total; n++) {
    paragraph = paragraphs[n]
    if (uses[paragraph] == 1 || printed[paragraph]++) continue
    if (users[paragraph] != heading) print ".SS " escaped("For " (heading = users[paragraph]))
    render(paragraph)
  }
  print ".SH FILES\n.TP\n.I /usr/share/doc/hustings/\nThe full manual."
}
