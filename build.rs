fn main() {
    // The templates are embedded, and Cargo cannot see that through the macro.
    println!("cargo::rerun-if-changed=templates");
}
