//! Which of a module's names to offer in place of one that it lacks.

/// A module can have hundreds of kernels, and more than a few would bury the right one.
const SHOWN: usize = 5;

/// Comparing takes the product of the lengths, and a template's symbol can be very long.
const COMPARED_CHARS: usize = 200;

/// Says what the module has: all of `available` if they are few, and else those most like `name`.
pub(super) fn describe(name: &str, available: &[String]) -> String {
    if available.len() <= SHOWN {
        return format!("it has [{}]", available.join("; "));
    }
    let simplify = |name: &str| -> String {
        let start = name.chars().take(COMPARED_CHARS);
        start.flat_map(char::to_lowercase).collect()
    };
    let wanted = simplify(name);
    // A mangled symbol has the name, less its template arguments, after its length.
    let stem = name.split('<').next().unwrap_or(name);
    let stem = stem.rsplit("::").next().unwrap_or(stem);
    let mangled = format!("{}{stem}", stem.len());

    let mut nearest = Vec::from_iter(available.iter().map(String::as_str));
    nearest.sort_by_cached_key(|&other| {
        let is_its_symbol = other.starts_with("_Z") && other.contains(&mangled);
        let simple = simplify(other);
        let edits = strsim::osa_distance(&wanted, &simple);
        let is_a_slip = edits <= 2;
        let is_a_variant = simple.contains(&wanted);
        (!is_its_symbol, !is_a_slip, !is_a_variant, edits, other)
    });
    let (count, nearest) = (available.len(), nearest[..SHOWN].join("; "));
    format!("the nearest of its {count} are [{nearest}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likely_name_comes_first_among_hundreds() {
        let types = ["f32", "f16", "bf16", "u8"];
        let mut names = Vec::from_iter((0..700).map(|n| format!("op{}_{}", n / 4, types[n % 4])));
        let more = [
            "softmax_f32",
            "softmax_f16",
            "_ZN2nn5scaleIfEEvPT_j",
            "scald",
        ];
        names.extend(more.map(String::from));
        for (asked, first) in [
            ("sotfmax_f32", "softmax_f32; softmax_f16"),
            ("SOFTMAX_F16", "softmax_f16"),
            ("max", "softmax_f16; softmax_f32"),
            ("nn::scale<float>", "_ZN2nn5scaleIfEEvPT_j"),
            ("scale", "_ZN2nn5scaleIfEEvPT_j; scald"),
        ] {
            let text = describe(asked, &names);
            let start = format!("the nearest of its 704 are [{first};");
            assert!(text.starts_with(&start), "{asked}: {text}");
            assert_eq!(text.matches(';').count(), SHOWN - 1);
        }
        assert_eq!(
            describe("é", &names[700..702]),
            "it has [softmax_f32; softmax_f16]"
        );
    }
}
