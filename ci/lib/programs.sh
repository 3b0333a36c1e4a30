# Runs the test programs that ci/test built, under other settings.

find_test_programs() {
    programs=$(cargo xtask test --locked --tests --no-run --quiet --message-format=json)
}

# Usage: run_tests PROCESSOR FOLDER TEST FILTER...    Each filter must select a test.
run_tests() {
    local program output filter
    program=$(jq --raw-output --arg manifest "$PWD/crates/$2/Cargo.toml" --arg name "$3" \
        'select(.manifest_path == $manifest and .target.kind == ["test"] and .target.name == $name).executable' \
        <<<"$programs")
    output=$(cd "crates/$2" && cargo xtask sim --arch "$1" --devices 2 -- "$program" "${@:4}" 2>&1) ||
        fail "as $1:"$'\n'"$output"
    for filter in "${@:4}"; do expect "$output" "^test .*$filter.* ok$"; done
    echo "$1, $2: $(grep '^test result' <<<"$output" | tail -1)"
}
