//! Each piece of the notation for subroutines, from a template to the Fortran that it gives.

use super::*;
use crate::abi::lists;

const FUNCTIONS: &str = "\
hid_t H5Fopen(const char *, unsigned, hid_t)
herr_t H5Fclose(hid_t)
herr_t H5Fclose_async(const char *, const char *, unsigned, hid_t, hid_t)
ssize_t H5Fget_name(hid_t, char *, size_t)
htri_t H5Iis_valid(hid_t)
hsize_t H5Dget_storage_size(hid_t)
herr_t H5Dwrite(hid_t, const void *)
herr_t H5Dset_extent(hid_t, const hsize_t *)
herr_t H5Pset(hbool_t, double, size_t)
herr_t H5Pget(hbool_t *, double *, size_t *)
herr_t H5Ewalk(H5E_walk2_t, void *, int)
char *H5Tget_tag(hid_t)
int H5FDcmp";

fn generated(template: &str) -> Result<String, Error> {
    let glue = Source::new("glue.h", "/* A comment. */\n#include \"hdf5.h\"\nint h5keel_f_count(hid_t file);\n");
    let prototypes = Prototypes::new(lists::functions(&Source::new("", FUNCTIONS))?, &glue)?;
    generate(&Source::new("t.in", template), &Compiler::default(), &[], &prototypes)
}

/// Asserts that the template gives these lines in this order, whatever their indentation and whatever is between them.
#[track_caller]
fn assert_gives(template: &str, expected: &[&str]) {
    let output = generated(template).unwrap();
    let mut lines = output.lines().map(str::trim);
    for wanted in expected {
        assert!(lines.any(|line| line == *wanted), "`{wanted}` is missing or out of order in:\n{output}");
    }
}

#[test]
fn a_whole_module() {
    let template = "\
module h5f
  use h5global
contains
@ h5fopen_f name flags file_id hdferr fapl? : file_id = H5Fopen
end module";
    let expected = "\
! Generated from t.in.
module h5keel_c_h5f
  use h5global
  implicit none
  interface
    function H5Fopen(a1, a2, a3) bind(c, name='H5Fopen')
      import
      character(kind=c_char), intent(in), optional :: a1(*)
      integer(c_int), value :: a2
      integer(hid_t), value :: a3
      integer(hid_t) :: H5Fopen
    end function
  end interface
end module

module h5f
  use h5keel_c_h5f
  use h5global
  private :: H5Fopen
contains

  subroutine h5fopen_f(name, flags, file_id, hdferr, fapl)
    character(*), intent(in) :: name
    integer, intent(in) :: flags
    integer(hid_t), intent(out) :: file_id
    integer, intent(out) :: hdferr
    integer(hid_t), intent(in), optional :: fapl
    integer(hid_t) :: returned
    returned = H5Fopen(c_string(name), int(flags, c_int), or_default(fapl))
    hdferr = merge(-1, 0, returned < 0)
    file_id = int(returned, kind(file_id))
  end subroutine
end module
";
    assert_eq!(generated(template).unwrap(), expected);
}

#[test]
fn plain_fortran_is_copied() {
    let template = "module m\n  integer :: a(2)\ncontains\nend module\n";
    assert_eq!(generated(template).unwrap(), format!("! Generated from t.in.\n{template}"));
}

#[test]
fn dummies_are_declared_as_marked_with_dims_first() {
    assert_gives(
        "@ s id >a:int <>b?:real(8)[dims(1),*] =c:char d:size[] dims:hsize[:] errcode",
        &[
            "subroutine s(id, a, b, c, d, dims, errcode)",
            "integer(hsize_t), intent(in) :: dims(:)",
            "integer(hid_t), intent(in) :: id",
            "integer, intent(out) :: a",
            "real(8), intent(inout), optional :: b(dims(1),*)",
            "character(*) :: c",
            "integer(size_t), intent(in) :: d",
            "integer, intent(out) :: errcode",
        ],
    );
}

#[test]
fn inputs_are_converted_to_the_types_of_c() {
    let call = "returned = H5Pset(logical(on, c_bool), real(ratio, c_double), int(bytes, size_t))";
    assert_gives(
        "@ s on ratio bytes:int error : H5Pset",
        &["logical, intent(in) :: on", "real, intent(in) :: ratio", call],
    );
}

#[test]
fn outputs_go_through_locals() {
    assert_gives(
        "@ s on ratio? <>bytes hdferr : H5Pget",
        &[
            "logical, intent(out) :: on",
            "integer(size_t), intent(inout) :: bytes",
            "logical(c_bool) :: on_c(1)",
            "on_c = .false.",
            "ratio_c = 0",
            "bytes_c = bytes",
            "returned = H5Pget(on_c, ratio_c, bytes_c)",
            "on = on_c(1)",
            "if (present(ratio)) ratio = real(ratio_c(1))",
            "bytes = int(bytes_c(1), kind(bytes))",
        ],
    );
}

#[test]
fn absent_inputs_have_defaults() {
    let call = "returned = H5Ewalk(or_null_function(op), or_null(data), or_zero(n))";
    assert_gives("@ s hdferr op? data? n? : H5Ewalk", &[call]);
}

#[test]
fn an_output_string_has_a_buffer_and_a_size() {
    assert_gives(
        "@ s id name hdferr : H5Fget_name(id, name, #)",
        &[
            "character(*), intent(inout) :: name",
            "character(len(name) + 1, c_char) :: name_c",
            "name_c = c_null_char",
            "returned = H5Fget_name(id, name_c, len(name_c, size_t))",
            "name = before_null(name_c)",
        ],
    );
}

#[test]
fn a_string_with_no_intent_gets_only_its_room() {
    assert_gives(
        "@ s id =name hdferr : H5Fget_name(id, name, #)",
        &["if (room < len(name)) name_c(room + 1:) = c_null_char", "if (room > 0) name = before_null(name_c)"],
    );
}

#[test]
fn the_result_type_decides_the_status_and_the_conversion() {
    assert_gives("@ s id ok hdferr : ok = H5Iis_valid", &["logical, intent(out) :: ok", "ok = returned > 0"]);
    assert_gives("@ s id n hdferr : n = H5Dget_storage_size", &["hdferr = status_of_stack()"]);
}

#[test]
fn arrays_and_expressions_are_passed_as_they_are() {
    assert_gives("@ s id n:hsize[*] hdferr : H5Dset_extent", &["returned = H5Dset_extent(id, n)"]);
    assert_gives("@ s hdferr : H5Dset_extent(0_hid_t, f(1, 2))", &["returned = H5Dset_extent(0_hid_t, f(1, 2))"]);
}

#[test]
fn a_dummy_whose_address_is_taken_is_a_target() {
    assert_gives(
        "@ s id buf:int[*] hdferr : H5Dwrite",
        &["integer, intent(in), target :: buf(*)", "returned = H5Dwrite(id, c_loc(buf))"],
    );
    assert_gives(
        "@ s b:int buf:int[*]\n    call t(c_loc(buf(1)))",
        &["integer, intent(in) :: b", "integer, intent(in), target :: buf(*)"],
    );
}

#[test]
fn a_ptr_dummy_makes_the_interface_take_an_address() {
    assert_gives(
        "module m\n@ s id n:ptr hdferr : H5Dset_extent",
        &["type(c_ptr), value :: a2", "returned = H5Dset_extent(id, n)"],
    );
}

#[test]
fn a_heading_continues_and_its_body_runs_before_the_call() {
    assert_gives(
        "@ s id \\\n    hdferr \\\n    : H5Fclose\n    use mpi_f08\n    call first",
        &[
            "subroutine s(id, hdferr)",
            "use mpi_f08",
            "integer(hid_t), intent(in) :: id",
            "integer(c_int) :: returned",
            "call first",
            "returned = H5Fclose(id)",
        ],
    );
}

#[test]
fn an_async_twin_takes_an_event_set_and_a_place() {
    assert_gives(
        "@ h5fclose_f id hdferr more? : H5Fclose(id) : H5Fclose_async",
        &[
            "subroutine h5fclose_f(id, hdferr, more)",
            "subroutine h5fclose_async_f(id, es_id, hdferr, more, file, func, line)",
            "returned = H5Fclose_async(or_null(file), or_null(func), or_zero(line), id, es_id)",
        ],
    );
}

#[test]
fn generics_list_the_specifics_that_take_an_address_last() {
    assert_gives(
        "contains\n@ g/address a:ptr\n@ g/elsewhere\n@ h|g/number|alias a:int",
        &[
            "interface g",
            "module procedure number",
            "module procedure address",
            "module procedure elsewhere",
            "interface h",
            "module procedure number",
            "contains",
            "subroutine number(a)",
            "subroutine alias(a)",
        ],
    );
    assert_eq!(generated("@ g/elsewhere").unwrap(), "! Generated from t.in.\n");
}

#[test]
fn any_c_function_that_is_named_gets_one_private_interface() {
    let template = "module m\n  use h5keel_arguments\ncontains\n  a = f(H5Tget_tag(h5keel_f_count(1)), H5Tget_tag(2))";
    assert_gives(
        template,
        &[
            "type(c_ptr) :: H5Tget_tag",
            "integer(c_int) :: h5keel_f_count",
            "private :: H5Tget_tag",
            "private :: h5keel_f_count",
        ],
    );
    let output = generated(template).unwrap();
    assert_eq!(output.matches("function H5Tget_tag").count(), 1);
    assert!(output.contains("  private :: c_string, before_null,"));
}

#[test]
fn bad_subroutines_are_refused_with_their_line() {
    for (heading, message) in [
        ("@s a", "expected `@ NAME`, `@for` or `@end`"),
        ("@ ", "the heading has no name"),
        ("@ s a \\", "the heading continues past the end of the file"),
        ("@ s", "s has no dummies, so it must be added to a generic, as in `generic/s`"),
        ("@ s <a", "`<a` is not a name"),
        ("@ s a:int[2", "the shape of `a:int[2` has no ]"),
        ("@ s a:hsiz", "`hsiz` is a type neither of the notation nor of Fortran"),
        ("@ s a : H5Fclose", "a call needs hdferr, error or errcode"),
        ("@ s a hdferr : H5Fshut", "no C function is named H5Fshut"),
        ("@ s a hdferr : H5FDcmp", "no C function is named H5FDcmp"),
        ("@ s a hdferr : H5Fopen", "H5Fopen takes 3 arguments, not 1"),
        ("@ s a hdferr : b = H5Fclose", "the result b is not a dummy"),
        ("@ s a hdferr : H5Fclose(#)", "# needs a call with an output string"),
        ("@ s a hdferr : H5Fclose : H5Fopen", "only the name of one _async function may follow the call"),
        ("@ s a? b c hdferr : H5Fopen", "the optional a has no value to pass when it is absent"),
        ("@ s a:int b c hdferr : H5Ewalk", "a cannot be converted to type(c_funptr)"),
    ] {
        let template = format!("@for A : 1 2\n! A comment.\n@end\n{heading}");
        assert_eq!(generated(&template).unwrap_err().to_string(), format!("t.in:4: {message}"));
    }
}

#[test]
fn a_prototype_in_the_glue_must_be_on_one_line() {
    let prototypes = Prototypes::new(Vec::new(), &Source::new("glue.h", "\nint f(int a,\n      int b);"));
    assert_eq!(prototypes.err().unwrap().to_string(), "glue.h:2: expected a prototype on one line");
}
