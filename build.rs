//! Compiles the crate's few lines of C with the MPI compiler that `MPICC` names.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn c_sources(directory: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.ends_with("tests") {
            continue;
        } else if path.is_dir() {
            c_sources(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "c") {
            found.push(path);
        }
    }
    Ok(())
}

/// Writes the exported functions' signatures as C, for `abi/check-definitions`.
#[cfg(feature = "definitions")]
fn write_definitions() {
    use cbindgen::{Builder, Config, ItemType, Language, Style};

    println!("cargo:rerun-if-env-changed=H5KEEL_DEFINITIONS");
    let Some(path) = env::var_os("H5KEEL_DEFINITIONS") else { return };
    let mut config = Config::default();
    config.export.item_types = vec![ItemType::Functions, ItemType::Typedefs, ItemType::Structs, ItemType::Unions];
    let builder = Builder::new().with_config(config).with_language(Language::C).with_style(Style::Type);
    let bindings = builder.with_no_includes().with_documentation(false).with_src("src/capi/mod.rs").generate();
    bindings.expect("cbindgen parses src/capi").write_to_file(path);
}

fn main() -> io::Result<()> {
    #[cfg(feature = "definitions")]
    write_definitions();

    // The whole directory, so that a new C file is noticed. MPICC is not watched: these files must keep
    // to the MPI that mpi-sys was built for, and it does not rebuild.
    println!("cargo:rerun-if-changed=src");

    let mut sources = Vec::new();
    c_sources(Path::new("src"), &mut sources)?;
    sources.sort();
    if !sources.is_empty() {
        cc::Build::new()
            .compiler(env::var_os("MPICC").unwrap_or_else(|| "mpicc".into()))
            .files(sources)
            .compile("h5keel_shims");
    }
    Ok(())
}
