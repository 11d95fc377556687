// Package contract holds the specs that keep the simulator honest: what the
// provider believes about OpenStack, checked the same way on both.
//
// They run on the simulator by default. With PORTCULLIS_TEST_REAL=1 they run as an
// ordinary tenant on the cloud that OS_CLOUD and OS_CLIENT_CONFIG_FILE name, which
// needs a password login and an external network. They delete what they make.
// Servers use the flavor in OPENSTACK_NODE_MACHINE_FLAVOR (default m1.small) and the
// image in OPENSTACK_IMAGE_NAME (default tiny).
package contract
