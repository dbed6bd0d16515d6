#!/bin/sh
# Fuzzes one parser under both sanitizers: scripts/fuzz.sh ir|npy|positions [OPTIONS OF LIBFUZZER]
# Only the parser is compiled here. What it calls comes from the release build.
set -eu
cd "$(dirname "$0")/.."

input=apps/seismic/input
case ${1:-} in
  ir) sources="src/ir/parser src/ir/scanner src/ir/expr src/ir/printer src/ir/verifier" ;;
  npy) sources="$input/npy $input/model $input/encoding $input/input_file $input/table" ;;
  positions)
    sources="$input/positions $input/table_form $input/heading $input/remark $input/input_file $input/table"
    ;;
  *)
    echo "usage: $0 ir|npy|positions [-max_total_time=SECONDS]" >&2
    exit 2
    ;;
esac
name=$1
shift
scripts/deps.sh fuzz
release=$PWD/build/release
[ -x "$release/bin/outboard" ] || make

work=build/fuzz/$name
mkdir -p "$work/corpus"
sanitizers=-fsanitize=fuzzer,address,undefined
for source in tests/fuzz/harness "tests/fuzz/$name" $sources; do
  $(command -v ccache) clang++-19 -std=c++20 -O1 -gline-tables-only $sanitizers -fno-sanitize-recover=all \
    -D_GLIBCXX_ASSERTIONS -DFMT_SHARED -Iinclude -Isrc -Iapps \
    -c "$source.cpp" -o "$work/$(echo "$source" | tr / _).o"
done
# The archive has the parser too, in one object with its neighbours. The first definition counts.
clang++-19 $sanitizers -Wl,--allow-multiple-definition "$work"/*.o "$release/apps/liboutboard_apps.a" -o "$work/fuzzer" \
  -L"$release/lib" -Wl,-rpath,"$release/lib" -loutboard -lfmt -lpng -lsegyio -ltomlplusplus -lz
exec "$work/fuzzer" -max_total_time=120 -timeout=10 -artifact_prefix="$work/" "$@" \
  "$work/corpus" "tests/fuzz/inputs/$name"
