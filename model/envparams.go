package model

// EnvParams converts environment variables to name-value pairs for display. Secrets are masked, and an unset variable is null.
func EnvParams(env []EnvVar) Params {
	var params Params
	for _, v := range env {
		param := Param{Name: v.Name}
		if !v.Unset {
			param.Value = ValueOf(v.Value.String())
		}
		params = append(params, param)
	}
	return params
}

// EnvFromParams is the inverse of [EnvParams], except that masked secrets stay masked.
func EnvFromParams(params Params) []EnvVar {
	var env []EnvVar
	for _, p := range params {
		env = append(env, EnvVar{Name: p.Name, Value: Literal(p.Value.String()), Unset: p.Value == ""})
	}
	return env
}
