from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "plan",
    "List and check the input, and fetch the models.",
    f"{__name__}.run",
    Scope.WHOLE_SET,
    adds=("input_groups", "overview"),
    settings=("input", "columns", "code_files", "html", "limit"),
)
