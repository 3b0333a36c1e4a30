//! Matrix Market files, as people save them.

use ndarray::{Array2, array};
use rocsparse::{Complex, Error, read_matrix_market};

const BANNER: &str = "%%MatrixMarket matrix coordinate";

#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Array2<f32> {
    read_matrix_market(text.as_ref())
        .unwrap()
        .to_csr::<usize>()
        .to_dense()
}

#[test]
fn every_field_and_symmetry_gives_the_whole_matrix() {
    assert_eq!(
        read(format!(
            "{BANNER} real general\n1 2 3\n1 2 .5\n1 1 -1E1\n1 2 +1\n"
        )),
        array![[-10.0, 1.5]]
    );
    assert_eq!(
        read(format!("{BANNER} integer symmetric\n2 2 2\n1 2 3\n2 2 4\n")),
        array![[0.0, 3.0], [3.0, 4.0]]
    );
    assert_eq!(
        read(format!("{BANNER} real skew-symmetric\n2 2 1\n2 1 3\n")),
        array![[0.0, -3.0], [3.0, 0.0]]
    );
    assert_eq!(
        read(format!("{BANNER} real hermitian\n2 2 1\n2 1 3\n")),
        array![[0.0, 3.0], [3.0, 0.0]]
    );
    assert_eq!(
        read(format!("{BANNER} pattern symmetric\n2 2 2\n1 1\n2 1\n")),
        array![[1.0, 1.0], [1.0, 0.0]]
    );
    assert_eq!(read(format!("{BANNER} real general\n1 1 0")), array![[0.0]]);
    assert_eq!(
        read(format!("{BANNER} unsigned-integer general\n1 1 1\n1 1 3")),
        array![[3.0]]
    );
    assert_eq!(
        read(format!("{BANNER} real general\n1 1 1\n1 1 -Inf")),
        array![[f32::NEG_INFINITY]]
    );
    let hermitian = read_matrix_market::<Complex<f64>>(
        format!("{BANNER} complex hermitian\n2 2 1\n2 1 3 4\n").as_bytes(),
    );
    assert_eq!(
        hermitian.unwrap().data(),
        [Complex::new(3.0, 4.0), Complex::new(3.0, -4.0)]
    );
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let text = b"\xef\xbb\xbf%%matrixmarket  MATRIX\tcoordinate Real general \r\n% caf\xe9\r\n\r\n 1 2 2\r\n1\t1\t5\r\n% more\r\n1 2 6";
    assert_eq!(read(text), array![[5.0, 6.0]]);
}

#[test]
fn a_flawed_file_is_refused_with_its_line() {
    let flawed = [
        ("real general\n% only this\n", 1, "no line of sizes"),
        ("real\n1 1 0\n", 1, "starts like"),
        (
            "double general\n1 1 0\n",
            1,
            "real, integer, complex or pattern",
        ),
        ("complex general\n1 1 0\n", 1, "cannot be read as f32"),
        ("pattern skew-symmetric\n1 1 0\n", 1, "with values"),
        ("real general\n1 1\n", 2, "rows, columns and entries"),
        ("real symmetric\n1 2 0\n", 2, "must be square"),
        (
            "real general\n1 1 99999999999999\n1 1 1\n",
            2,
            "but 1 lines follow",
        ),
        (
            "real general\n2 2 1\n1 1 1\n2 2 1\n",
            2,
            "but 2 lines follow",
        ),
        ("real general\n2 2 2\n1 1 1\n\n2 3 1\n", 5, "a 2 × 2 matrix"),
        ("real general\n2 2 2\n0 1 1\n1 1 1\n", 3, "count from 1"),
        ("real general\n2 2 2\n1 1 1\n2 2 1,5\n", 4, "2 2 1,5"),
        ("pattern general\n2 2 1\n1 1 1\n", 3, "1 1 1"),
        ("real general\n1 1 1\n1 1 1e39\n", 3, "f32 can hold"),
        ("real general\n1 1 1\n1 1 -1e999\n", 3, "f32 can hold"),
        (
            "real symmetric\n2 2 2\n2 1 1\n1 2 1\n",
            4,
            "entries in both",
        ),
    ];
    for (rest, at, cause) in flawed {
        let error = read_matrix_market::<f32>(format!("{BANNER} {rest}").as_bytes()).unwrap_err();
        let is_named = matches!(&error, Error::MatrixMarket { line, problem, .. } if *line == at && problem.contains(cause));
        assert!(is_named, "{rest:?}: {error}");
    }
    for text in [
        &b""[..],
        b"\x1f\x8b\x08",
        b"%%MatrixMarket matrix array real general\n1 1\n1\n",
    ] {
        assert!(matches!(
            read_matrix_market::<f32>(text),
            Err(Error::MatrixMarket { line: 1, .. })
        ));
    }
}
