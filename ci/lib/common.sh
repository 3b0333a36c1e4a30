# What every check begins with. It leaves the shell in the root of the workspace.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# No check may burden Debian's snapshot archive. When the mirror has moved on, run `cargo xtask lock`.
export ROCM_SDK_SNAPSHOT=none

fail() {
    printf 'error: %s\n' "$@" >&2
    exit 1
}

# Usage: expect TEXT PATTERN...    Fails unless TEXT has a line for each extended regular expression.
expect() {
    local text=$1 pattern
    shift
    for pattern; do
        grep -qE -- "$pattern" <<<"$text" || fail "nothing matches '$pattern' in:"$'\n'"$text"
    done
}

# Usage: fails VARIABLE COMMAND...    Sets VARIABLE to all that COMMAND prints, which must not succeed.
fails() {
    local -n printed=$1
    if printed=$("${@:2}" 2>&1); then fail "'$2' succeeded:"$'\n'"$printed"; fi
}

# Usage: workspace FILTER    Applies a jq filter to what Cargo knows of the workspace.
workspace() {
    cargo metadata --no-deps --format-version=1 | jq --raw-output "$@"
}

# A filter for `workspace`.
published='.packages[] | select(.publish != [])'

# Lets the feature `link` be checked as docs.rs does, with no ROCm. With all features on, the newest pin
# would refuse the SDK.
link_nothing() {
    export DOCS_RS=1
}

lint() {
    cargo clippy --locked "$@" -- --deny warnings
}

# Sets `scratch` to a folder outside the checkout, which is removed at exit.
make_scratch() {
    scratch=$(mktemp --directory)
    trap 'rm -rf "$scratch"' EXIT
}
