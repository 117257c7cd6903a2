//! The command as `make` runs it, on the project's own lists.

use std::process::{Command, Output};

fn run(arguments: &[&str]) -> Output {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    Command::new(env!("CARGO_BIN_EXE_h5keel-generate")).current_dir(root).args(arguments).output().unwrap()
}

#[test]
fn a_header_goes_to_standard_output() {
    let output = run(&["functions.h", "abi/functions.txt"]);
    assert!(output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("\nH5_DLL herr_t H5Fclose(hid_t);\n"));
}

#[test]
fn bad_input_fails_by_name_and_prints_nothing() {
    for (file, place) in [("Cargo.toml", "Cargo.toml:1: "), ("abi/absent.txt", "abi/absent.txt: ")] {
        let output = run(&["versions.h", file]);
        assert_eq!(output.status.code(), Some(1));
        assert!(output.stdout.is_empty());
        assert!(String::from_utf8(output.stderr).unwrap().starts_with(place));
    }
}
