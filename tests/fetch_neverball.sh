#!/usr/bin/env bash
# tests/fetch_neverball.sh FOLDER: unless they are there, puts the data of Debian's Neverball source package
# in FOLDER/data, and its binary packages, with the level compiler and its results, in FOLDER/installed.
# It asks the machine's own Debian mirror, but needs no root and leaves apt's configuration and lists alone.
set -euo pipefail
shopt -s nullglob

destination=$(realpath -m "${1:?usage: $0 FOLDER}")
[[ -d $destination/data && -d $destination/installed ]] && exit 0

mkdir -p "$destination"
work=$(mktemp -d "$destination/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{sources,lists/partial,cache,unpacked}

main_list='' parts=''
eval "$(apt-config shell main_list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"

# Only the release itself has the package: not its updates, nor other vendors' repositories.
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
  echo "fetch_neverball: none of apt's sources is Debian 12's main archive" >&2
  exit 1
fi

# Read after the machine's own configuration, so proxies apply but its update hooks do not.
cat >"$work/apt.conf" <<END
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/sources";
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
APT::Sandbox::User "$(id -un)";
#clear APT::Update;
END

echo "fetch_neverball: downloading into $destination" >&2
cd "$work"
apt-get -c apt.conf -qq update || echo "fetch_neverball: some source lists could not be fetched" >&2
apt-get -c apt.conf -qq source --download-only neverball
tar -xf neverball_*.orig.tar.* -C unpacked --strip-components=1 --no-same-owner
apt-get -c apt.conf -qq download neverball neverball-common neverball-data neverputt-data
for package in *.deb; do dpkg-deb --extract "$package" installed; done
rm -rf "$destination"/{data,installed}
mv unpacked/data installed "$destination"
