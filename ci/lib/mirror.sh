# Makes a Debian mirror in ./mirror. Each package holds one file, with its own name and version.

# gpg's agent ends by itself once this folder is gone.
sign() {
    mkdir --parents --mode=700 gnupg
    gpg --homedir gnupg --batch --quiet --yes "$@"
}

# Usage: new_key NAME    Writes its public half to NAME.gpg.
new_key() {
    sign --passphrase '' --quick-generate-key "$1" ed25519 sign
    sign --output "$1.gpg" --export "=$1"
}

# Usage: add_package SUITE NAME VERSION [DEPENDENCY]
add_package() {
    local tree=trees/$1/$2
    mkdir --parents "$tree/usr/share/packages" "mirror/pool/$1"
    mkdir --parents --mode=755 "$tree/DEBIAN"
    echo "$2=$3" >"$tree/usr/share/packages/$2"
    printf '%s\n' "Package: $2" "Version: $3" 'Architecture: amd64' 'Maintainer: none' \
        'Description: a stand-in' ${4:+"Depends: $4"} >"$tree/DEBIAN/control"
    dpkg-deb -Zxz --build "$tree" "mirror/pool/$1/$2_$3_amd64.deb" >/dev/null
}

# Usage: publish KEY SUITE...
publish() {
    local suite file uncompressed index=main/binary-amd64/Packages
    for suite in "${@:2}"; do
        local dists=mirror/dists/$suite
        mkdir --parents "$dists/${index%/*}"
        for file in mirror/pool/"$suite"/*.deb; do
            [[ -e $file ]] || continue
            dpkg-deb --field "$file"
            printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "${file#mirror/}" "$(size "$file")" "$(digest "$file")"
        done >"$dists/$index"
        uncompressed=" $(digest "$dists/$index") $(size "$dists/$index") $index"
        xz --force "$dists/$index"
        printf '%s\n' "Suite: $suite" "Date: $(date --utc --rfc-email)" 'Architectures: amd64' \
            'Components: main' 'SHA256:' \
            " $(digest "$dists/$index.xz") $(size "$dists/$index.xz") $index.xz" "$uncompressed" |
            sign --local-user "=$1" --clearsign --output "$dists/InRelease"
    done
}

size() { stat --format=%s "$1"; }
digest() { sha256sum "$1" | cut -d' ' -f1; }
