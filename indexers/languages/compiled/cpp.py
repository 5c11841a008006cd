from dataclasses import replace

from indexers.languages.compiled.c import C

CPP = replace(
    C,
    name="cpp",
    # A .h file may be either language, and this grammar reads both.
    extensions=(".cpp", ".cc", ".cxx", ".h", ".hpp", ".hh", ".hxx", ".cu", ".cuh"),
    grammar="tree_sitter_cpp:language",
    queries=("c", "cpp"),
    scopes=("c", "cpp"),
    language_ids=("c++", "cuda-cpp"),
    open_types=True,
    implicit_self=True,
)
