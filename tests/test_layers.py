"""What import-linter's layers cannot see: cycles between the files of one folder."""

from graphlib import TopologicalSorter

import grimp


def test_files_form_no_cycle():
    graph = grimp.build_graph("blockfreq", cache_dir=None)
    # `Function.from_edges` makes a subclass of `Function`, and imports it when it is called.
    graph.remove_import(importer="blockfreq.ir.module", imported="blockfreq.ir.own_graph")
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
