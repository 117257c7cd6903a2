//! Writes a stand-in for each function and variable that the library does not define, so that every program links.

use super::banner::BANNER;
use super::lists::{Defined, Global};
use crate::prototype::{CType, Function};

/// A stub ignores its arguments, so it must not meet its own prototype. That is why only the types are included.
const PRELUDE: &str = "#include \"h5keel/types.h\"\n\nvoid h5keel_unbuilt(const char *name);\n\n";

pub fn source(functions: &[Function], globals: &[Global], defined: &Defined) -> String {
    let mut text = format!("{BANNER}{PRELUDE}");
    let mut names = String::new();
    for Function { result, name, .. } in functions.iter().filter(|function| !defined.contains(&function.name)) {
        let failure = failure_value(result);
        text += &format!("{} {name}(void) {{ h5keel_unbuilt(\"{name}\"); return {failure}; }}\n", result.text);
        names += &format!("\n    \"{name} \"");
    }
    for Global { symbol, c_type, .. } in globals.iter().filter(|global| !defined.contains(&global.symbol)) {
        let initializer = if c_type == "hid_t" { " = H5I_INVALID_HID" } else { "" };
        text += &format!("{c_type} {symbol}{initializer};\n");
    }
    // `h5keel doctor` reads this string to tell which of a program's calls would fail.
    text + &format!("const char h5keel_unbuilt_names[] = \"\"{names};\n")
}

/// What HDF5 returns from a function with this result type when it fails.
fn failure_value(result: &CType) -> String {
    match result.base.as_str() {
        _ if result.is_pointer() => "NULL".into(),
        "H5T_conv_t" => "NULL".into(),
        "size_t" | "hsize_t" => "0".into(),
        other => format!("({other})-1"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::lists;
    use crate::source::Source;

    #[test]
    fn only_what_is_not_defined_gets_a_stub() {
        let functions = lists::functions(&Source::new("", "herr_t H5open(void)\nhid_t H5Pdecode(void *)\nint H5FDcmp"));
        let globals = lists::globals(&Source::new("", "H5A_g H5A hid_t\nH5B_g H5B hid_t\nH5C_g - hbool_t"));
        let defined = Defined::from(["H5open".into(), "H5A_g".into()]);
        let expected = r#"hid_t H5Pdecode(void) { h5keel_unbuilt("H5Pdecode"); return (hid_t)-1; }
int H5FDcmp(void) { h5keel_unbuilt("H5FDcmp"); return (int)-1; }
hid_t H5B_g = H5I_INVALID_HID;
hbool_t H5C_g;
const char h5keel_unbuilt_names[] = ""
    "H5Pdecode "
    "H5FDcmp ";
"#;
        assert_eq!(source(&functions.unwrap(), &globals.unwrap(), &defined), format!("{BANNER}{PRELUDE}{expected}"));
    }

    #[test]
    fn the_failure_value_follows_the_result_type() {
        let types = ["const void *", "H5T_conv_t", "size_t", "hsize_t", "ssize_t", "haddr_t"];
        let values = types.map(|text| failure_value(&CType::parse(text).unwrap()));
        assert_eq!(values, ["NULL", "NULL", "0", "0", "(ssize_t)-1", "(haddr_t)-1"]);
    }
}
