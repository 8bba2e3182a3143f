import numpy as np
import pytest
import scipy.sparse

import sacnn
from sacnn.graph import spectrum

POINTS = np.random.default_rng(0).normal(size=(250, 3))
NEAREST = sacnn.nearest_neighbours(POINTS, 5)


@pytest.mark.parametrize("dense_limit", [0, 1000])
def test_the_basis_is_the_laplacians_smoothest_even_if_eigenvalues_repeat(dense_limit, monkeypatch):
    monkeypatch.setattr(spectrum, "_MAX_DENSE_BASIS", dense_limit)
    copies = scipy.sparse.block_diag([NEAREST, NEAREST, [[0]], [[0, 1], [1, 0]]], "csr")
    adjacency = np.maximum(copies.toarray(), copies.toarray().T)
    degrees = np.maximum(adjacency.sum(0), 1e-9)
    laplacian = np.eye(len(degrees)) - adjacency / np.sqrt(np.outer(degrees, degrees))
    basis = spectrum.laplacian_basis(scipy.sparse.csr_array(copies), 11)
    np.testing.assert_allclose(basis.T @ basis, np.eye(11), atol=1e-6)
    smallest = np.linalg.eigvalsh(laplacian)[:11]
    np.testing.assert_allclose(laplacian @ basis, basis * smallest, atol=1e-5)
