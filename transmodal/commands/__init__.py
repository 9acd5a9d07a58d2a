"""The subcommands of `transmodal`: options only, over functions of the library."""
