//! Compiles the one function of the C interface that is written in C.

/// Writes the exported functions' signatures as C, for `abi/check-definitions`.
#[cfg(feature = "definitions")]
fn write_definitions() {
    use cbindgen::{Builder, Config, ItemType, Language, Style};

    println!("cargo:rerun-if-changed=src");
    println!("cargo:rerun-if-env-changed=H5KEEL_DEFINITIONS");
    let Some(path) = std::env::var_os("H5KEEL_DEFINITIONS") else { return };
    let mut config = Config::default();
    config.export.item_types = vec![ItemType::Functions, ItemType::Typedefs, ItemType::Structs, ItemType::Unions];
    let builder = Builder::new().with_config(config).with_language(Language::C).with_style(Style::Type);
    let bindings = builder.with_no_includes().with_documentation(false).with_src("src/capi/mod.rs").generate();
    bindings.expect("cbindgen parses src/capi").write_to_file(path);
}

fn main() {
    #[cfg(feature = "definitions")]
    write_definitions();

    println!("cargo:rerun-if-changed=src/capi/shim.c");
    cc::Build::new().file("src/capi/shim.c").compile("h5keel_shim");
}
