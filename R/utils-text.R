# Text from other programs.

# Stan's files and C++ write b[1,2] as b.1.2, and NIMBLE as b[1, 2].
convert_dotted_names <- function(names) {
  indexed <- grepl("^[^.]+(\\.[0-9]+)+$", names)
  names[indexed] <- paste0(chartr(".", ",", sub(".", "[", names[indexed], fixed = TRUE)), "]")
  remove_index_spaces(names)
}

remove_index_spaces <- function(names) gsub(" (?=[^[]*\\]$)", "", names, perl = TRUE)

# Replaces each string and comment of a Stan or BUGS program by a space.
strip_comments <- function(code) gsub("(?s)\"[^\"\n]*\"|(//|#)[^\n]*|/\\*.*?\\*/", " ", code, perl = TRUE)
