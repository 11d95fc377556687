package simulator

import "net/http"

// A key pair belongs to a user, and not to a project.
type keyPairID struct{ region, user, name string }

func (r *call) keyPairID(name string) keyPairID { return keyPairID{r.at.region, r.token.user.ID, name} }

func createKeyPair(r *call) (any, *refusal) {
	wanted := r.body.sub("keypair")
	id, pairs := r.keyPairID(wanted.str("name")), r.token.project.keyPairs
	switch {
	case id.name == "":
		return nil, badField("name", "", "is too short")
	case pairs[id] != nil:
		return nil, refuse(http.StatusConflict, "", "Key pair '%s' already exists.", id.name)
	}
	if r.microversion() < 2 {
		r.status = http.StatusOK
	}
	pairs[id] = doc{"name": id.name, "public_key": wanted.str("public_key"), "user_id": id.user, "type": "ssh"}
	return doc{"keypair": pairs[id]}, nil
}

func listKeyPairs(r *call) (any, *refusal) {
	listed := []doc{}
	for id, pair := range r.token.project.keyPairs {
		if id == r.keyPairID(id.name) {
			listed = append(listed, doc{"keypair": pair})
		}
	}
	return doc{"keypairs": listed}, nil
}

// keyPair shows or deletes the key pair that the path names.
func keyPair(r *call) (any, *refusal) {
	id, pairs := r.keyPairID(r.id()), r.token.project.keyPairs
	switch {
	case pairs[id] == nil:
		return nil, refuse(http.StatusNotFound, "", "Keypair %s not found for user %s", id.name, id.user)
	case r.Method == http.MethodDelete:
		delete(pairs, id)
		return nil, nil
	}
	return doc{"keypair": pairs[id]}, nil
}
