# shellcheck shell=sh
# ini_value SECTION KEY: prints that value of the INI file on stdin.
ini_value() {
  section=
  while read -r name _ value; do
    case $name in
      \[*\]) section=$name ;;
      "$2") [ "$section" != "[$1]" ] || echo "$value" ;;
    esac
  done
}
