# shellcheck shell=bash
# Sourced by the fetch scripts, with $destination set. Moves to an empty folder there, in which
# `apt-get -c apt.conf` has the sources and binaries of Debian 12. It asks the machine's own Debian mirror,
# but needs no root and leaves apt's configuration and lists alone.
shopt -s nullglob
mkdir -p "${destination:?}"
work=$(mktemp -d "$destination/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{sources,lists/partial,cache}

main_list='' parts=''
eval "$(apt-config shell main_list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"

# Only the release itself: not its updates, nor other vendors' repositories.
suite='(bookworm|(old)*stable)'
for file in "$main_list" "$parts"/*.list; do
  [[ -f $file ]] || continue
  sed -nE "s/#.*//; s/^\s*deb(\s.*\s$suite)\s(.*\s)?main(\s.*)?$/deb-src\1 main\ndeb\1 main/p" "$file"
done | sort -u >"$work/sources.list"
for file in "$parts"/*.sources; do
  sed '/^#/d' "$file" | awk -v suite="$suite" '
    BEGIN { RS = ""; FS = "\n" }
    {
      stanza = tolower("\n" $0 "\n")
      if (!match(stanza, "\nsuites:([^\n]*[ \t])?" suite "[ \t\n]")) next
      chosen = substr(stanza, RSTART, RLENGTH - 1)
      sub(/.*[: \t]/, "", chosen)
      if (stanza !~ /\ncomponents:([^\n]*[ \t])?main[ \t\n]/) next
      for (i = 1; i <= NF; ++i) if (tolower($i) !~ /^(types|suites|components):/) print $i
      print "Types: deb deb-src\nSuites: " chosen "\nComponents: main\n"
    }'
done >"$work/sources/machine.sources"
if [[ ! -s $work/sources.list && ! -s $work/sources/machine.sources ]]; then
  echo "fetch: none of apt's sources is Debian 12's main archive" >&2
  exit 1
fi

# Read after the machine's own configuration, so proxies apply but its update hooks do not.
cat >"$work/apt.conf" <<END
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/sources";
Dir::State::Lists "$work/lists";
Dir::State::status "/dev/null";
Dir::Cache "$work/cache";
APT::Sandbox::User "$(id -un)";
#clear APT::Update;
END

echo "fetch: downloading into $destination" >&2
cd "$work" || exit 1
apt-get -c apt.conf -qq update || echo "fetch: some source lists could not be fetched" >&2
