# Expands one template of this directory into a module in standard Fortran. README.md gives the notation.
#
#     awk -f generate.awk kinds.txt ../abi/functions.txt glue.h constants.txt TEMPLATE

function die(message) {
    print FILENAME ": " message >"/dev/stderr"
    exit 1
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

# Splits at the commas outside parentheses.
function split_arguments(text, parts,    count, depth, i, character) {
    if (text == "" || text == "void") return 0
    parts[count = 1] = ""
    for (i = 1; i <= length(text); i++) {
        character = substr(text, i, 1)
        depth += (character == "(") - (character == ")")
        if (character == "," && !depth) parts[++count] = ""
        else parts[count] = parts[count] character
    }
    for (i = 1; i <= count; i++) parts[i] = trim(parts[i])
    return count
}

function print_wrapped(text,    lines, count, i, line, cut) {
    count = split(text, lines, "\n")
    for (i = 1; i < count; i++) {
        for (line = lines[i]; length(line) > 128 && line !~ /^ *!/; line = "        " substr(line, cut + 1)) {
            for (cut = 126; substr(line, cut, 1) != " "; cut--) continue
            print substr(line, 1, cut) "&"
        }
        print line
    }
}

function is_pointer(c_type) { return c_type ~ /\*/ }

# A C type, or what it points to, as one of the notation's types.
function category(c_type) {
    if (c_type ~ /\*\*|void|info[12]?_t \*|(token|ref)_t \*/) return "ptr"
    if (c_type ~ /(func|cb|op|iterate|operator|walk|auto)[12]?_t( |$)/) return "funptr"
    if (c_type ~ /unsigned char/) return "byte"
    if (c_type ~ /long|short/) return c_type ~ /long long/ ? "long_long" : c_type ~ /long/ ? "long" : "short"
    gsub(/const |\*/, " ", c_type)
    c_type = trim(c_type)
    sub(/ .*/, "", c_type)
    return c_type in categories ? categories[c_type] : "int"
}

function interface_of(name,    parameters, count, i, kind, names, text) {
    count = split_arguments(c_parameters[name], parameters)
    for (i = 1; i <= count; i++) {
        kind = (name, i) in takes_address ? "ptr" : category(parameters[i])
        names = names (i > 1 ? ", " : "") "a" i
        if (is_pointer(parameters[i]) && kind != "ptr")
            text = text "      " c_side[kind] (parameters[i] ~ /const/ ? ", intent(in)" : "") ", optional :: a" i "(*)\n"
        else
            text = text "      " c_side[kind] ", value :: a" i "\n"
    }
    kind = is_pointer(c_result[name]) ? "ptr" : category(c_result[name])
    return "    function " name "(" names ") bind(c, name='" name "')\n      import\n" text \
        "      " c_side[kind] " :: " name "\n    end function\n"
}

function to_c(name, kind) {
    if (kind == "ptr" && type[name] != "ptr") return "c_loc(" name ")"
    if (optional[name] && kind == "int") return "or_zero(" name ")"
    if (optional[name]) return (kind == "ptr" ? "or_null(" : kind == "funptr" ? "or_null_function(" : "or_default(") name ")"
    if (kind == "char") return "c_string(" name ")"
    if (kind == "int") return "int(" name ", c_int)"
    if (kind == "logical") return "logical(" name ", c_bool)"
    if (kind == "real") return "real(" name ", c_double)"
    return kind == type[name] ? name : "int(" name ", " kind "_t)"
}

function from_c(name, value, kind) {
    if (intent[name] == "in") intent[name] = "out"
    if (type[name] == "logical") value = kind == "logical" ? value : value " > 0"
    else if (type[name] == "real") value = "real(" value ")"
    else value = "int(" value ", kind(" name "))"
    return "    " (optional[name] ? "if (present(" name ")) " : "") name " = " value "\n"
}

# The dummies that a C function named *_async adds: the event set before the status, and the caller's place at the end.
function add_async_dummies(    i) {
    read_dummy("es_id")
    for (i = dummy_count; dummies[i - 1] != status; i--) dummies[i] = dummies[i - 1]
    dummies[i] = status
    dummies[i - 1] = "es_id"
    read_dummy("file?:ptr")
    read_dummy("func?:ptr")
    read_dummy("line?:int")
}

# Sets `locals` and `statements` for one C call, and gives the untyped dummies the types that it implies.
function bind_call(call,    result, name, given, arguments, parameters, count, i, item, kind, list, before, after, text) {
    if (match(call, /^[a-z0-9_]+ = /)) {
        result = substr(call, 1, RLENGTH - 3)
        call = substr(call, RLENGTH + 1)
    }
    name = call
    if (sub(/\(.*/, "", name)) given = split_arguments(substr(call, length(name) + 2, length(call) - length(name) - 2), arguments)
    else for (i = 1; i <= dummy_count; i++) if (dummies[i] != result && dummies[i] != status) arguments[++given] = dummies[i]
    if (name ~ /_async$/) {
        add_async_dummies()
        for (i = given; i; i--) arguments[i + 3] = arguments[i]
        for (i = 1; i <= 3; i++) arguments[i] = dummies[dummy_count - 3 + i]
        arguments[given += 4] = "es_id"
    }
    if (!(name in c_result)) die("no C function is named " name)
    count = split_arguments(c_parameters[name], parameters)
    if (count != given) die(name " takes " count " arguments, not " given)

    for (i = 1; i <= count; i++) if (parameters[i] ~ /^char \*[a-z]*$/) text = arguments[i]
    for (i = 1; i <= count; i++) {
        item = arguments[i]
        kind = category(parameters[i])
        if (item in type && type[item] == "") type[item] = kind
        if (item in type && type[item] == "ptr") takes_address[name, i] = kind = "ptr"
        if (item == "#") {
            item = "len(" text "_c, size_t)"
        } else if (!(item in type) || (shape[item] != "" && kind != "ptr")) {
            # An expression, or an array that C takes as it is.
        } else if (!is_pointer(parameters[i]) || kind == "ptr" || parameters[i] ~ /const char/) {
            item = to_c(item, kind)
        } else if (kind == "char") {
            if (intent[item] != "") intent[item] = "inout"
            locals = locals "    character(len(" item ") + 1, c_char) :: " item "_c\n"
            before = before "    " item "_c = c_null_char\n"
            if (intent[item] == "") after = after "    if (room < len(" item ")) " item "_c(room + 1:) = c_null_char\n"
            after = after "    " (intent[item] == "" ? "if (room > 0) " : "") item " = before_null(" item "_c)\n"
            item = item "_c"
        } else {
            locals = locals "    " c_side[kind] " :: " item "_c(1)\n"
            before = before "    " item "_c = " (intent[item] == "inout" ? to_c(item, kind) : kind == "logical" ? ".false." : "0") "\n"
            after = after from_c(item, item "_c(1)", kind)
            item = item "_c"
        }
        list = list (i > 1 ? ", " : "") item
    }

    kind = category(c_result[name])
    locals = locals "    " c_side[kind] " :: returned\n"
    statements = before "    returned = " name "(" list ")\n"
    # An unsigned result has no value that always means failure.
    if (c_result[name] ~ /^(size_t|hsize_t|haddr_t)/) statements = statements "    " status " = status_of_stack()\n"
    else statements = statements "    " status " = merge(-1, 0, returned < 0)\n"
    if (result != "") {
        if (type[result] == "") type[result] = c_result[name] ~ /htri_t/ ? "logical" : kind
        after = after from_c(result, "returned", kind)
    }
    statements = statements after
}

# One word of a procedure's heading: [>, <> or =]name[?][:type][[shape]]
function read_dummy(word,    direction, bounds, kind, is_optional) {
    direction = sub(/^<>/, "", word) ? "inout" : sub(/^>/, "", word) ? "out" : sub(/^=/, "", word) ? "" : "in"
    if (match(word, /\[.*\]$/)) {
        if (RLENGTH > 2) bounds = "(" substr(word, RSTART + 1, RLENGTH - 2) ")"
        word = substr(word, 1, RSTART - 1)
    }
    if (match(word, /:/)) {
        kind = substr(word, RSTART + 1)
        word = substr(word, 1, RSTART - 1)
    }
    is_optional = sub(/\?$/, "", word)
    if (word ~ /^(hdferr|error|errcode)$/) {
        status = word
        kind = "int"
        direction = "out"
    }
    dummies[++dummy_count] = word
    type[word] = kind
    intent[word] = direction
    shape[word] = bounds
    optional[word] = is_optional
}

function procedure(heading, uses, body,    halves, words, count, names, i, name, list, line, declarations, generic, kind, groups) {
    split(heading, halves, " : ")
    count = split(halves[1], words, " ")
    split("", type)
    dummy_count = 0
    locals = statements = ""
    for (i = 3; i <= count; i++) read_dummy(words[i])
    if (halves[2] != "") bind_call(trim(halves[2]))
    body = locals body statements

    for (i = 1; i <= dummy_count; i++) {
        name = dummies[i]
        kind = type[name] == "" ? "hid" : type[name]
        list = list (i > 1 ? ", " : "") name
        line = "    " (kind in fortran_side ? fortran_side[kind] : kind) (intent[name] == "" ? "" : ", intent(" intent[name] ")") \
            (optional[name] ? ", optional" : "") (body ~ ("c_loc[(]" name "[()]") ? ", target" : "") " :: " name shape[name] "\n"
        # The bounds of other dummies may refer to `dims`.
        declarations = name == "dims" ? line declarations : declarations line
    }

    if (match(words[2], /\//)) {
        generic = substr(words[2], 1, RSTART - 1)
        words[2] = substr(words[2], RSTART + 1)
    }
    count = split(words[2], names, "|")
    for (i = split(generic, groups, "|"); i; i--) {
        if (!(groups[i] in specifics)) generics[++generic_count] = groups[i]
        # Unless a program itself uses iso_c_binding, gfortran lets c_loc(x) match a scalar of any type, and takes the
        # last specific that matches. So those that take an address go last.
        line = "    module procedure " names[1] "\n"
        specifics[groups[i]] = declarations ~ /c_ptr/ || !dummy_count ? specifics[groups[i]] line : line specifics[groups[i]]
    }
    if (!dummy_count) return
    for (i = 1; i <= count; i++)
        emit("\n  subroutine " names[i] "(" list ")\n" uses declarations body "  end subroutine")
}

# The heading of the second procedure that `: CALL : H5Xxx_async` asks for.
function async_heading(parts) {
    sub(/^@ [^ ]*/, "@ " tolower(parts[3]) "_f", parts[1])
    sub(/H5[A-Za-z0-9_]*/, parts[3], parts[2])
    return parts[1] " : " parts[2]
}

# Adds to the output, noting which C functions the text calls.
function emit(text,    rest, name) {
    output[++output_count] = text "\n"
    for (rest = text; match(rest, /(H5|h5keel_f_)[A-Za-z0-9_]*\(/); rest = substr(rest, RSTART + RLENGTH)) {
        name = substr(rest, RSTART, RLENGTH - 1)
        if (name in c_result && !(name in called)) called[calls[++call_count] = name]
    }
}

# From the inside out, so that {{NAME}} gives the variable that NAME names.
function substituted(text,    name, choices) {
    while (match(text, /[{][^{}]*~[^{}]*[}]/)) {
        split(substr(text, RSTART + 1, RLENGTH - 2), choices, "~")
        text = substr(text, 1, RSTART - 1) choices["AS_1_10" in variables ? 1 : 2] substr(text, RSTART + RLENGTH)
    }
    while (match(text, /[{][A-Z0-9_]+[}]/)) {
        name = substr(text, RSTART + 1, RLENGTH - 2)
        if (!(name in variables)) die("nothing is named {" name "}")
        text = substr(text, 1, RSTART - 1) variables[name] substr(text, RSTART + RLENGTH)
    }
    return text
}

# Copies template lines first to last into `flat`, repeating each @for block.
function unroll(first, last,    at, end, depth, halves, names, tuples, values, name_count, count, i, j) {
    for (at = first; at <= last; at++) {
        if (template[at] !~ /^@for /) {
            flat[++flat_count] = substituted(template[at])
            continue
        }
        depth = 1
        for (end = at; depth; depth += (template[end] ~ /^@for /) - (template[end] == "@end"))
            if (++end > last) die("no @end for " template[at])
        split(substituted(substr(template[at], 6)), halves, " :")
        name_count = split(halves[1], names, ";")
        count = split(halves[2], tuples, " ")
        for (i = 1; i <= count; i++) {
            split(tuples[i], values, ";")
            for (j = 1; j <= name_count; j++) variables[names[j]] = values[j]
            unroll(at + 1, end - 1)
        }
        at = end
    }
}

function define(name, fortran, c) {
    fortran_side[name] = fortran
    c_side[name] = c == "" ? fortran : c
}

BEGIN {
    count = split("hid_t hid size_t size ssize_t size hsize_t hsize uint64_t hsize hssize_t hssize int64_t hssize " \
        "haddr_t haddr HDoff_t off hbool_t logical double real float float char char H5O_token_t token", pairs, " ")
    for (i = 1; i < count; i += 2) categories[pairs[i]] = pairs[i + 1]
    for (i = split("hid size hsize hssize haddr off", pairs, " "); i; i--) define(pairs[i], "integer(" pairs[i] "_t)")
    for (i = split("short long long_long", pairs, " "); i; i--) define(pairs[i], "integer(c_" pairs[i] ")")
    define("int", "integer", "integer(c_int)")
    define("logical", "logical", "logical(c_bool)")
    define("real", "real", "real(c_double)")
    define("float", "real(c_float)")
    define("char", "character(*)", "character(kind=c_char)")
    define("byte", "character(kind=c_char)")
    define("ptr", "type(c_ptr)")
    define("funptr", "type(c_funptr)")
    define("token", "type(h5o_token_t_f)")

    helper_names = "c_string, before_null, take_string, take_name, addresses_of, or_default, or_zero, or_null, " \
        "or_null_function, status_of_stack, rank_of, flipped"
    variables["MPI_F08"] = variables["LONG_DOUBLE"] = ""
    # Assumed size: the compiler passes a contiguous array in place, and nothing depends on `dims`.
    variables["ARRAY_RANKS"] = "1;* 2;1,* 3;1,1,* 4;1,1,1,* 5;1,1,1,1,* 6;1,1,1,1,1,* 7;1,1,1,1,1,1,*"
    variables["RANKS"] = "0; " variables["ARRAY_RANKS"]
}

FILENAME ~ /kinds\.txt$/ {
    name = toupper($1)
    $1 = ""
    variables[name] = $0
    next
}

FILENAME ~ /(functions\.txt|glue\.h)$/ {
    if (!/^[a-zA-Z]/ || !match($0, /(H5|h5keel_f_)[A-Za-z0-9_]*\(/)) next
    name = substr($0, RSTART, RLENGTH - 1)
    c_result[name] = substr($0, 1, RSTART - 1)
    c_parameters[name] = substr($0, RSTART + RLENGTH)
    sub(/\);?$/, "", c_parameters[name])
    next
}

FILENAME ~ /constants\.txt$/ {
    if (/^#/) next
    kind = $2 == "int" ? "kind(0)" : "hid_t"
    variables["CONSTANTS"] = variables["CONSTANTS"] " " $1 ";" kind ";" FNR
    if ($1 !~ /\(/) variables["SCALAR_CONSTANTS"] = variables["SCALAR_CONSTANTS"] " " $1 ";" kind
    next
}

{ template[++template_count] = $0 }

END {
    unroll(1, template_count)
    for (at = 1; at <= flat_count; at++) {
        if (flat[at] !~ /^@ /) {
            emit(flat[at])
            continue
        }
        heading = flat[at]
        uses = body = ""
        while (heading ~ /\\$/) heading = substr(heading, 1, length(heading) - 1) trim(flat[++at])
        while (flat[at + 1] ~ /^    /)
            if (flat[++at] ~ /^    use /) uses = uses flat[at] "\n"
            else body = body flat[at] "\n"
        procedure(heading, uses, body)
        if (split(heading, parts, " : ") == 3) procedure(async_heading(parts), uses, body)
    }

    print "! Generated from " FILENAME "."
    for (at = 1; at <= output_count; at++) {
        if (output[at] ~ /^module / && call_count) {
            # A module apart, because compilers warn of a private procedure with a binding label.
            bindings = "h5keel_c_" substr(output[at], 8)
            printf "module %s  use h5global\n  implicit none\n  interface\n", bindings
            for (i = 1; i <= call_count; i++) print_wrapped(interface_of(calls[i]))
            print "  end interface\nend module\n"
            output[at] = output[at] "  use " bindings
        }
        if (output[at] == "  use h5keel_arguments\n") helpers = 1
        if (output[at] == "contains\n") {
            # A program that uses the module must not see these names.
            if (helpers) print_wrapped("  private :: " helper_names "\n")
            for (i = 1; i <= call_count; i++) print "  private :: " calls[i]
            for (i = 1; i <= generic_count; i++)
                printf "  interface %s\n%s  end interface\n", generics[i], specifics[generics[i]]
        }
        print_wrapped(output[at])
    }
}
