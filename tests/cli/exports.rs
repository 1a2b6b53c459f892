//! `cortune exports`.

use serde_json::{Value, json};

use crate::project::Project;

const C_HEADER: &str = "
#include <stdio.h>
#include \"detail.h\"
int open_it(void);
extern int counter;
static inline int quick(void) { return 1; }
inline int twice(int x) { return 2 * x; }
void hook(void) __attribute__((weak));
#ifdef EXTRA
int forgotten(void);
#endif
";
const C_LIBRARY: &str = r#"
int counter;
int helper(int x) { return x * counter; }
__attribute__((weak)) int fallback(void) { return 0; }
__attribute__((visibility("hidden"))) int secret(void) { return 3; }
int open_it(void) { return helper(secret()); }
int close_it(void) __attribute__((alias("open_it")));
"#;

const CXX_HEADER: &str = r#"
namespace geo {
struct Named { virtual ~Named(); };
struct Sized { virtual ~Sized() = default; virtual int size() const = 0; };
class Shape : public Named, public Sized {
public:
  Shape(int);
  Shape(const Shape &) = delete;
  int size() const override;
  int twice() const { return 2 * size(); }
  bool operator<(const Shape &) const;
  static int made;
  static const int limit = 3;
private:
  Shape &operator=(const Shape &);
};
template <class T> T larger(T a, T b) { return a < b ? b : a; }
inline int &counter() { static int value = Shape::made; return value; }
}
int unwrapped(int);
"#;
const CXX_LIBRARY: &str = r#"
#include "geo.hpp"
namespace geo {
Named::~Named() {}
int helper(int n) { return larger(n, counter()++); }
Shape::Shape(int n) { made = helper(n); }
int Shape::size() const { return made; }
bool Shape::operator<(const Shape &other) const { return twice() < other.twice(); }
int Shape::made;
}
"#;

/// The exit status, the undeclared names, the missing ones, and the whole verdict.
fn audit(project: &Project, arguments: &str) -> (i32, String, String, Value) {
    let output =
        project.command(&format!("cortune exports --json - {arguments}")).output().unwrap();
    let verdict: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let names = |key: &str| {
        let entries = verdict[key].as_array().unwrap().iter();
        entries.map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    (output.status.code().unwrap(), names("undeclared"), names("missing"), verdict)
}

fn c_project() -> Project {
    let project = Project::new().with("api.h", C_HEADER).with("lib.c", C_LIBRARY);
    project.with("detail.h", "int close_it(void);\n")
}

#[test]
fn every_kind_of_library_gets_one_verdict_and_the_script_mends_it() {
    let project = c_project();
    project.run("cortune cc -O2 -fPIC -shared lib.c -o lib.so");
    project.run("cortune cc -O2 -c lib.c");
    project.run("cortune cc -O2 -c -emit-llvm lib.c");
    project.run("llvm-ar rc objects.a lib.o");
    project.run("llvm-ar rcT thin.a lib.bc");
    for library in ["lib.so", "objects.a", "thin.a", "lib.bc"] {
        let (status, extra, missing, _) =
            audit(&project, &format!("{library} -DEXTRA --header api.h"));
        assert_eq!((status, &*extra, &*missing), (1, "fallback helper", "forgotten"), "{library}");
    }
    audit(&project, "lib.so --script lib.map --header api.h");
    project.run("cortune cc -O2 -flto -fPIC -shared lib.c -Wl,--version-script=lib.map -o lib.so");
    assert_eq!(
        project.run("cortune exports lib.so --header api.h"),
        "3 exports match the headers\n"
    );
}

#[test]
fn versions_survive_the_script_and_the_linker_s_symbols_are_no_mismatch() {
    let old = "int old_open(void) { return 0; }\n__asm__(\".symver old_open, gone@V1\");\n";
    let project = c_project()
        .with(
            "old.c",
            format!("{old}extern char _end[], _edata[];\nchar *ends[] = {{_end, _edata}};\n"),
        )
        .with("old.map", "V1 { global: open_it; helper; };\nV2 { global: close_it; } V1;\n");
    let link = |script| {
        let flags = format!("-fPIC -shared lib.c old.c -Wl,--version-script={script} -o lib.so");
        project.run(&format!("arm-linux-gnueabihf-gcc {flags}"));
    };
    link("old.map");
    let (_, extra, _, verdict) = audit(&project, "lib.so --script new.map --header api.h");
    assert_eq!(extra, "ends fallback helper old_open");
    assert_eq!(verdict["linker_made"], json!(["_edata", "_end"]));
    link("new.map");
    assert_eq!(audit(&project, "lib.so --header api.h").0, 0);
    let symbols = project.run("llvm-nm -D --defined-only lib.so");
    for kept in ["open_it@@V1", "close_it@@V2", "gone@V1", "counter"] {
        assert!(symbols.contains(kept), "{symbols}");
    }
}

#[test]
fn what_cxx_makes_for_declared_classes_and_templates_stays_exported() {
    let project = Project::new()
        .with("geo.hpp", CXX_HEADER)
        .with("geo.cpp", CXX_LIBRARY)
        .with("plain.c", "int unwrapped(int x) { return x; }\n")
        .with("user.cpp", "#include \"geo.hpp\"\nstruct Mine : geo::Shape { using Shape::Shape; };\nint main() { return Mine(1).size() + geo::counter(); }\n");
    project.run("cortune cc -fPIC -c plain.c");
    project.run("cortune c++ -fPIC -shared geo.cpp plain.o -o libgeo.so");
    let (_, extra, missing, verdict) =
        audit(&project, "libgeo.so --script geo.map --header geo.hpp");
    assert_eq!((&*extra, &*missing), ("geo::helper(int) unwrapped", "unwrapped(int)"));
    assert!(verdict["missing"][0]["hint"].as_str().unwrap().contains("extern \"C\""));
    project.run("cortune c++ -fPIC -shared geo.cpp -Wl,--version-script=geo.map -o libgeo.so");
    project.run("cortune c++ user.cpp -L. -lgeo -o user");
    assert!(project.run("llvm-nm -DC libgeo.so").contains("geo::counter()::value"));
}

#[test]
fn trouble_is_not_a_mismatch() {
    let project = c_project().with("needy.h", "#include <absent.h>\n");
    project.run("cortune cc -c lib.c");
    for (arguments, cause) in [
        ("lib.c --header api.h", "not a shared library"),
        ("lib.o --header needy.h", "'absent.h' file not found"),
        ("lib.o --script api.h --header api.h", "looks like an input"),
    ] {
        let output = project.command(&format!("cortune exports {arguments}")).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn a_replaced_allocator_stays_exported() {
    let library = r#"
        static char pool[64];
        extern "C" void *malloc(unsigned) { return pool; }
        void *operator new(unsigned) { return pool; }
        extern "C" int open_it() { return 0; }
        extern "C" int helper() { return 0; }"#;
    let project = Project::new().with("own.cpp", library).with("own.h", "int open_it(void);");
    project.run("cortune c++ -w -fPIC -c own.cpp");
    let line = "cortune exports own.o --flag=-xc --header own.h --json out.json";
    assert_eq!(project.command(line).output().unwrap().status.code(), Some(1));
    let verdict: Value = serde_json::from_slice(&project.read("out.json")).unwrap();
    assert_eq!(verdict["undeclared"].as_array().unwrap().len(), 1, "{verdict}");
    assert_eq!(verdict["undeclared"][0]["symbol"], "helper");
}
