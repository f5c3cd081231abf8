"""A test for each golden fixture and each expectation. To update: UPDATE_FIXTURES=true pytest"""

from rbacgen.testing import policy_tests

test_policy = policy_tests()
