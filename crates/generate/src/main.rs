//! The `h5keel-generate` command. Each subcommand reads the files that it is given, and prints one generated file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use h5keel_generate::abi::headers::{self, Library};
use h5keel_generate::abi::{lists, stubs, table};
use h5keel_generate::fortran::{self, Compiler, Prototypes, constants};
use h5keel_generate::source::{Error, Source};

fn command() -> Command {
    let file = |name, help| Arg::new(name).help(help).required(true).value_parser(value_parser!(PathBuf));
    let functions = file("FUNCTIONS", "abi/functions.txt");
    let globals = file("GLOBALS", "abi/globals.txt");
    let versions = file("VERSIONS", "abi/versions.txt");
    let defined = file("DEFINED", "The symbols that the library defines, one to a line");
    let kinds = file("KINDS", "What the Fortran compiler has, as fortran/rules.mk records it");
    let glue = file("GLUE", "fortran/glue.h");
    let constants = file("CONSTANTS", "fortran/constants.txt");
    let template = file("TEMPLATE", "One of fortran/*.f90.in");
    Command::new("h5keel-generate")
        .about("Prints one of h5keel's generated files")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("functions.h").about("The prototypes of the core library").arg(&functions),
            Command::new("high_level.h").about("The prototypes of the high-level library").arg(&functions),
            Command::new("globals.h").about("The public variables").arg(&globals),
            Command::new("versions.h").about("The macros that choose among numbered functions").arg(&versions),
            Command::new("stubs.c").about("Stand-ins for what is not built").args([&defined, &functions, &globals]),
            Command::new("functions.md").about("The manual's page on what is built").args([&defined, &functions]),
            Command::new("constants.inc").about("The values of the Fortran constants, for glue.c").arg(&constants),
            Command::new("module").about("A Fortran module").args([&kinds, &functions, &glue, &constants, &template]),
        ])
}

fn generate(subcommand: &str, arguments: &ArgMatches) -> Result<String, Error> {
    let read = |name| Source::read(arguments.get_one::<PathBuf>(name).expect("clap requires every file"));
    let functions = || lists::functions(&read("FUNCTIONS")?);
    let globals = || lists::globals(&read("GLOBALS")?);
    let defined = || lists::defined(&read("DEFINED")?);
    let constants = || constants::parse(&read("CONSTANTS")?);
    Ok(match subcommand {
        "functions.h" => headers::functions(&functions()?, Library::Core),
        "high_level.h" => headers::functions(&functions()?, Library::HighLevel),
        "globals.h" => headers::globals(&globals()?),
        "versions.h" => headers::versions(&lists::versions(&read("VERSIONS")?)?),
        "stubs.c" => stubs::source(&functions()?, &globals()?, &defined()?),
        "functions.md" => table::page(&functions()?, &defined()?),
        "constants.inc" => constants::include_file(&constants()?),
        "module" => {
            let compiler = Compiler::parse(&read("KINDS")?)?;
            let prototypes = Prototypes::new(functions()?, &read("GLUE")?)?;
            fortran::generate(&read("TEMPLATE")?, &compiler, &constants()?, &prototypes)?
        }
        _ => unreachable!("clap knows no other subcommand"),
    })
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = command().get_matches();
    let (subcommand, arguments) = arguments.subcommand().expect("clap requires a subcommand");
    let text = generate(subcommand, arguments)?;
    io::stdout().write_all(text.as_bytes()).map_err(|error| format!("standard output: {error}"))?;
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
